.PHONY: test-packages

# Builds zdnn three more times, from the last commit.
test-packages: venv
	$(PY) -m pytest packaging $(PYTEST_FLAGS)
