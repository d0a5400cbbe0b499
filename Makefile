PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

.PHONY: bench demo test test-langgraph-0.6 lint

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	touch $@

demo: $(VENV)/.installed
	@PATH="$(abspath $(BIN)):$$PATH" sh examples/demo.sh

test: $(VENV)/.installed
	$(BIN)/python -m pytest -q -n auto

$(VENV)-langgraph-0.6/.installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable . pytest pytest-xdist "langgraph==0.6.*"
	touch $@

test-langgraph-0.6: $(VENV)-langgraph-0.6/.installed
	$(<D)/bin/python -m pytest -q -n auto -rs tests/langgraph

# PARTS chooses among the parts that docs/benchmarks.md lists; by default all run.
bench:
	$(PYTHON) -m benchmarks $(PARTS)

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports
