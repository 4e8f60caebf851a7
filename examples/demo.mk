.PHONY: demo

# The path reaches the shell through the environment, so that it may hold spaces and quotes.
demo: export ZDNN_DEMO_IMAGE = $(value IMAGE)
demo: build
	@$(PY) examples/classify.py $${ZDNN_DEMO_IMAGE:+-- "$$ZDNN_DEMO_IMAGE"}
