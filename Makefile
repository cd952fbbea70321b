PYTHON ?= python3
VLLM ?= vllm
BIN = .venv/bin

.PHONY: install demo test test-vllm bench

install: .venv/installed

.venv/installed: pyproject.toml constraints.txt
	$(PYTHON) -m venv .venv
	$(BIN)/python -m pip install --quiet --constraint constraints.txt --editable '.[dev,ray]'
	touch $@

demo: install
	$(BIN)/tutorium run demo

test: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OMP_NUM_THREADS=1 $(BIN)/pytest --quiet --numprocesses 2

test-vllm: install
	VLLM=$(VLLM) $(BIN)/pytest -m vllm

bench: install
	$(BIN)/python -m benchmarks $(CASES)
