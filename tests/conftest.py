import collections
import gc
import importlib.metadata
import pkgutil
import re

import pytest

import lockstep_smt
from tests.commands import cli, spawn, workspace  # noqa: F401

_ONLY_IN_LANGGRAPH_1 = re.compile("cannot import name '(Overwrite|DeltaChannel|ToolRuntime)'|argument 'wrap_tool_call'")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except (ImportError, TypeError) as error:
        if importlib.metadata.version("langgraph").startswith("0.") and _ONLY_IN_LANGGRAPH_1.search(str(error)):
            pytest.skip("this LangGraph lacks a feature that the program uses")
        raise


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Of a test that is `sampled(n)`, every nth case is quick and the others are slow."""
    seen = collections.Counter()
    for item in items:
        if sampled := item.get_closest_marker("sampled"):
            seen[item.function] += 1
            if (seen[item.function] - 1) % sampled.args[0]:
                item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    # Hundreds of tests fork a child, which would otherwise import the prover anew.
    for module in pkgutil.walk_packages(lockstep_smt.__path__, "lockstep_smt."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    _warm_the_caches()
    # Scanning those objects again and again, in each forked child too, is slow.
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)


def _warm_the_caches():
    from lockstep_smt.effects.library.table import shipped_rows
    from lockstep_smt.effects.settings.safe_calls import kind_of
    from lockstep_smt.load.secrets.redaction import redacted_text

    shipped_rows()
    kind_of("")
    redacted_text("")
