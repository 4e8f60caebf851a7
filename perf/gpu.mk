# `make bench-gpu`. It needs a GPU, and a Python whose PyTorch and torchvision are built for CUDA.

BENCH_GPU_PYTHON ?= $(PYTHON)

.PHONY: bench-gpu

# `make` puts .venv, which has no PyTorch, first on the path.
bench-gpu: build
	PATH="$${PATH#*:}" $(BENCH_GPU_PYTHON) -m perf.gpu $(BENCH_FLAGS)
