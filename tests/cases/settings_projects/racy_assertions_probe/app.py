import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict, total=False):
    text: str
    totals: str
    checks: Annotated[list, operator.add]


def assertions_enabled():
    try:
        assert False
    except AssertionError:
        return True
    return False


# Without assertions, the totals step leaves a record that it went unchecked.
CHECKED = assertions_enabled()


def schema(state):
    return {"checks": ["schema ok"]}


def totals(state):
    if CHECKED:
        return {"totals": "42"}
    return {"totals": "42", "checks": ["totals not verified"]}


builder = StateGraph(State)
builder.add_node("schema", schema)
builder.add_node("totals", totals)
builder.add_edge(START, "schema")
builder.add_edge(START, "totals")
builder.add_edge("schema", END)
builder.add_edge("totals", END)
graph = builder.compile()
