PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin

# The tests start hundreds of processes, each of which would otherwise compile the package again.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: bench demo lint soak test test-frameworks test-langgraph-0.6 test-slow

$(VENV)/.installed: pyproject.toml
	$(PYTHON) -m venv $(VENV)
	$(BIN)/python -m pip install --quiet --editable ".[dev]"
	$(BIN)/python -m compileall -q lockstep_smt
	touch $@

demo: $(VENV)/.installed
	@PATH="$(abspath $(BIN)):$$PATH" sh examples/demo.sh

# Z3 takes and frees large blocks for every query. With glibc's default limits, each is a fresh set of page faults.
test: export MALLOC_MMAP_THRESHOLD_ = 268435456
test: export MALLOC_TRIM_THRESHOLD_ = 268435456
test: $(VENV)/.installed
	$(BIN)/python -m pytest -q -n auto --dist worksteal -m "not slow"

test-slow: $(VENV)/.installed
	$(BIN)/python -m pytest -q -n auto --dist worksteal -m slow

$(VENV)-langgraph-0.6/.installed: pyproject.toml
	$(PYTHON) -m venv $(@D)
	$(@D)/bin/python -m pip install --quiet --editable . pytest pytest-xdist "langgraph==0.6.*"
	touch $@

test-langgraph-0.6: $(VENV)-langgraph-0.6/.installed
	$(<D)/bin/python -m pytest -q -n auto -rs $$(grep -rl pytest.mark.langgraph tests --include='test_*.py')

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
	set -e; for name in specs reducers graphs programs readers; do \
	    $(BIN)/python -m tests.soak.$$name --count 1 --minutes $(MINUTES) --seed $(SEED); done

# PARTS chooses among the parts that docs/benchmarks.md lists; by default all run.
bench:
	$(PYTHON) -m benchmarks $(PARTS)

lint: $(VENV)/.installed
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy --strict
	$(BIN)/lint-imports
