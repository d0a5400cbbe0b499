"""Names that the code computes or lacks."""

from textwrap import dedent

import pytest

import lockstep_smt

HEAD = """
import operator
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import Send
class State(TypedDict):
    count: int
    log: Annotated[list, operator.add]
    a: int
    b: int
builder = StateGraph(State)
"""


@pytest.fixture
def verdict(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def of(source):
        (tmp_path / "app.py").write_text(HEAD + dedent(source) + "graph = builder.compile()\n")
        return lockstep_smt.prove("app.py:graph", fix=False).verdict

    return of


@pytest.mark.parametrize(("writes", "expected"), [("{'log': [n]}", "divergent"), ("{'ab'[n]: 1}", "unknown")])
def test_sends_to_numbered_nodes(verdict, writes, expected):
    source = f"""
        for n in range(2):
            builder.add_node(f"branch_{{n}}", lambda state, n=n: {writes})
        def spread(state): return [Send(f"branch_{{n}}", state) for n in range(state["count"])]
        builder.add_conditional_edges(START, spread, ["branch_0", "branch_1"])
        """
    assert verdict(source) == expected


@pytest.mark.parametrize(("binding", "expected"), [("", "confluent"), ("if not START: import acme as lost", "unknown")])
def test_a_name_that_is_bound_nowhere_raises(verdict, binding, expected):
    source = f"""
        {binding}
        def left(state):
            try: return {{"a": lost.run(state["log"])}}
            except NameError: return {{"a": 0}}
        def right(state): return {{"b": len(state["log"])}}
        builder.add_node(left).add_node(right).add_edge(START, "left").add_edge(START, "right")
        """
    assert verdict(source) == expected
