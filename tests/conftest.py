import gc
import importlib.metadata
import pkgutil
import re

import pytest

import lockstep_smt

_ONLY_IN_LANGGRAPH_1 = re.compile("cannot import name '(Overwrite|DeltaChannel|ToolRuntime)'|argument 'wrap_tool_call'")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call():
    try:
        return (yield)
    except (ImportError, TypeError) as error:
        if importlib.metadata.version("langgraph").startswith("0.") and _ONLY_IN_LANGGRAPH_1.search(str(error)):
            pytest.skip("this LangGraph lacks a feature that the program uses")
        raise


def pytest_collection_finish():
    # Hundreds of tests fork a child, which would otherwise import the prover anew.
    for module in pkgutil.walk_packages(lockstep_smt.__path__, "lockstep_smt."):
        if not module.name.endswith("__main__"):
            importlib.import_module(module.name)
    # Scanning those objects again and again, in each forked child too, is slow.
    gc.freeze()
    gc.set_threshold(50_000, 20, 100)
