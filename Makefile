PYTHON ?= python3
BIN := .venv/bin

.PHONY: demo test check oracle

demo: .venv/installed  ## train a small network with an ordinary TensorFlow 1 script
	$(BIN)/tensorglass run examples/spirals.py

test: .venv/installed  ## the tests; they need no TensorFlow, GPU or network
	$(BIN)/pytest -q -n auto

check: .venv/installed  ## style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

oracle:  ## record TensorFlow 1.15's answers again: make oracle TF1=path/to/its/python
	$(or $(TF1),$(error set TF1 to a Python that has TensorFlow 1.15)) tests/oracle/record.py

.venv/installed: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.[dev]'
	touch $@
