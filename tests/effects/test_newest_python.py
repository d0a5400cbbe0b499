"""Syntax that only the newest Python has."""

import sys

import pytest

import lockstep_smt

pytestmark = pytest.mark.skipif(sys.version_info < (3, 14), reason="it needs Python 3.14")
PROGRAM = """
from typing import TYPE_CHECKING, TypedDict
from langgraph.graph import START, StateGraph
if TYPE_CHECKING:
    from decimal import Decimal
class State(TypedDict):
    name: str
    a: object
    b: object
SEEN = []
def render(template, limit: Decimal | None = None):
    return "".join(part if isinstance(part, str) else str(part.value) for part in template)
def left(state):
    return {"a": render(t"Hello {HOLE!r:>5}.") + t"{state['name']}".values[0]}
def right(state):
    SEEN.append(1)
    return {"b": 1}
graph = StateGraph(State).add_node(left).add_node(right).add_edge(START, "left").add_edge(START, "right").compile()
"""


@pytest.mark.parametrize(("shown", "verdict"), [("state['name']", "confluent"), ("SEEN", "divergent")])
def test_a_template_string_carries_its_values(shown, verdict, tmp_path):
    (tmp_path / "app.py").write_text(PROGRAM.replace("HOLE", shown))
    assert lockstep_smt.prove(f"{tmp_path}/app.py:graph", fix=False).verdict == verdict
