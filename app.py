import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict):
    n: int
    found: Annotated[dict[str, str], operator.or_]


builder = StateGraph(State)


def w0(state):
    return {"found": {"k0": str(state["n"])}}


builder.add_node(w0).add_edge(START, "w0")


def w1(state):
    return {"found": {"k0": "!" + str(state["n"])}}


builder.add_node(w1).add_edge(START, "w1")
graph = builder.compile()
