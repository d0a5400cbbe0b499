"""Some labelled graphs use features that older releases of LangGraph lack."""

from inspect import signature

import pytest
from langgraph import types
from langgraph.graph import StateGraph


def skip_if_unsupported(file):
    source = file.read_text()
    if "Overwrite" in source and not hasattr(types, "Overwrite"):
        pytest.skip("LangGraph 0.6 has no Overwrite")
    if "error_handler=" in source and "error_handler" not in signature(StateGraph.add_node).parameters:
        pytest.skip("this LangGraph ignores error handlers")
