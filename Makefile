PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The tests start hundreds of processes, each of which would otherwise compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: bench demo lint soak test test-frameworks test-newest test-oldest test-slow

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	$(BIN)/python -m compileall -q lockstep_smt
	touch $@

demo: $(VENV)/.installed
	@PATH="$(abspath $(BIN)):$$PATH" sh examples/demo.sh

# Z3 takes and frees large blocks for every query. With glibc's default limits, each is a fresh set of page faults.
test test-slow test-oldest test-newest: export MALLOC_MMAP_THRESHOLD_ = 268435456
test test-slow test-oldest test-newest: export MALLOC_TRIM_THRESHOLD_ = 268435456
test: $(VENV)/.installed
	$(BIN)/python -m pytest -q -n auto --dist worksteal -m "not slow and not exhaustive"

test-slow: $(VENV)/.installed
	$(BIN)/python -m pytest -q -n auto --dist worksteal -m "slow or exhaustive"

# The two ends of the declared range.
NEWEST_PYTHON ?= 3.14

$(VENV)-oldest/.installed: pyproject.toml | $(VENV)/.installed
	$(BIN)/uv venv --quiet --clear --python 3.11 $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --resolution lowest-direct --editable .
	$(BIN)/uv pip install --quiet --python $(@D) --compile-bytecode --editable ".[test]"
	touch $@

$(VENV)-newest/.installed: pyproject.toml | $(VENV)/.installed
	$(BIN)/uv venv --quiet --clear --python $(NEWEST_PYTHON) $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --compile-bytecode --editable ".[test]"
	touch $@

test-oldest: $(VENV)-oldest/.installed
	$(<D)/bin/python -m pytest -q -n auto --dist worksteal -m "not exhaustive and not latest"

test-newest: $(VENV)-newest/.installed
	$(<D)/bin/python -m pytest -q -n auto --dist worksteal -m "not exhaustive"

# The frameworks are large and their pins conflict, so each gets an environment of its own.
FRAMEWORKS ?= adk autogen crewai langchain openai-agents

$(VENV)-framework-%/.installed: pyproject.toml | $(VENV)/.installed
	$(BIN)/uv venv --quiet --clear --python $(BIN)/python $(@D)
	$(BIN)/uv pip install --quiet --python $(@D) --editable ".[$*]" pytest
	touch $@

test-frameworks: $(FRAMEWORKS:%=$(VENV)-framework-%/.installed)
	set -e; for name in $(FRAMEWORKS); do \
	    $(VENV)-framework-$$name/bin/python -m pytest -q tests/frameworks/$$name; done

# Each generator runs for MINUTES. SEED is new on every run unless it is given.
MINUTES ?= 20
SEED := $(shell date +%s)000

soak: $(VENV)/.installed
	set -e; for name in specs reducers graphs programs library readers; do \
	    $(BIN)/python -m tests.soak.$$name --count 1 --minutes $(MINUTES) --seed $(SEED); done

# PARTS chooses among the parts that docs/benchmarks.md lists; by default all run.
bench:
	$(PYTHON) -m benchmarks $(PARTS)

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports
