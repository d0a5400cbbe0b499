from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

import exporters


def latest(old, new):
    return new


class State(TypedDict, total=False):
    text: str
    prompt: Annotated[str, latest]


exporters.discover()
HAS_CHOICE = len(exporters.Exporter.__subclasses__()) > 1


def confirm(state):
    return {"prompt": "Export now?"}


def choose_format(state):
    return {"prompt": "Which format?"} if HAS_CHOICE else {}


builder = StateGraph(State)
builder.add_node("confirm", confirm)
builder.add_node("choose_format", choose_format)
builder.add_edge(START, "confirm")
builder.add_edge(START, "choose_format")
builder.add_edge("confirm", END)
builder.add_edge("choose_format", END)
graph = builder.compile()
