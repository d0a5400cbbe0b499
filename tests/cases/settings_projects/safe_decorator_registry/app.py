from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from checks import CHECKS


def latest(old, new):
    return new


class State(TypedDict, total=False):
    text: str
    toxicity: Annotated[str, latest]
    pii: Annotated[str, latest]


builder = StateGraph(State)
for name, node in CHECKS.items():
    builder.add_node(name, node)
    builder.add_edge(START, name)
    builder.add_edge(name, END)
graph = builder.compile()
