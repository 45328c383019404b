PYTHON ?= python3
VENV ?= .venv
BIN = $(VENV)/bin

.PHONY: demo test lint install

demo: install
	$(BIN)/grainkg demo demo-study

# The tests start hundreds of processes, which would each compile the source where PYTHONDONTWRITEBYTECODE is set.
# Each has one thread, since they already fill the cores. tests/conftest.py puts the longest files first.
test: install
	$(BIN)/python -m compileall -q cypher kg mechanics learning grainkg dashboard
	OMP_NUM_THREADS=1 $(BIN)/python -m pytest --numprocesses auto --maxprocesses 4 --dist loadfile --no-loadscope-reorder

lint: install
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

install: $(VENV)/installed

# uv fetches torch several times faster than pip does.
$(VENV)/installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet uv
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode --editable ".[dev]"
	touch $@
