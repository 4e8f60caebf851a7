.PHONY: emulated-cuda

emulated-cuda: build/build.ninja | $(VENV_READY)
	@$(VENV)/bin/cmake --build build --target emulated_cuda

test: emulated-cuda
