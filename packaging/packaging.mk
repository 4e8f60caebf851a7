.PHONY: test-packages

# Builds zdnn three more times, outside the checkout.
test-packages: venv
	$(PY) -m pytest packaging $(PYTEST_FLAGS)
