PYTHON ?= python3
BIN := .venv/bin
PEER = $(or $(TF1),$(error set TF1 to a Python that has TensorFlow 1.15))

.PHONY: demo test check oracle benchmarks gpu

demo: .venv/has-core  ## train a small network with an ordinary TensorFlow 1 script
	$(BIN)/tensorglass run examples/spirals.py

test: .venv/has-test  ## the tests; they need no TensorFlow, GPU or network
	$(BIN)/pytest -q -n auto

check: .venv/has-dev  ## style, types and layers
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

oracle:  ## record TensorFlow 1.15's answers again: make oracle TF1=path/to/its/python
	$(PEER) tests/oracle/record.py
	$(PEER) tests/registry/record.py

benchmarks: .venv/has-mpi  ## speed and memory, as ratios: make benchmarks TF1=path/to/its/python
	$(BIN)/python benchmarks/scaling.py --peer $(PEER)
	$(BIN)/python benchmarks/shapes.py --peer $(PEER)
	$(BIN)/python benchmarks/kinds.py --peer $(PEER)
	$(BIN)/python benchmarks/eager.py --peer $(PEER)
	$(BIN)/python benchmarks/checkpoint.py --peer $(PEER)
	$(BIN)/python benchmarks/peak.py
	$(BIN)/python benchmarks/patched.py
	PATH="$(abspath $(BIN)):$$PATH" OPENBLAS_NUM_THREADS=1 mpiexec -n 2 $(BIN)/python benchmarks/ranks.py

gpu: .venv/has-test .venv/has-gpu  ## the checks that need an NVIDIA GPU: make gpu [CONFORMANCE=folder]
	CUDA_VISIBLE_DEVICES=$${CUDA_VISIBLE_DEVICES:-0} $(BIN)/pytest -q tests/gpu
	$(BIN)/python benchmarks/gpu.py $(if $(CONFORMANCE),--conformance $(CONFORMANCE))

# The package in .venv, with the extra that the file is named after.
.venv/has-%: pyproject.toml
	test -x $(BIN)/python || $(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --editable '.$(if $(filter-out core,$*),[$*])'
	$(BIN)/python -m compileall -q src
	touch $@
