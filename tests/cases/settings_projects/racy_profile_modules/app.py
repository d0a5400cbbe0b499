from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

import settings


def latest(old, new):
    return new


class State(TypedDict, total=False):
    text: str
    body: Annotated[str, latest]


def render(state):
    return {"body": state["text"]}


def privacy(state):
    if settings.REDACT_OUTPUT:
        return {"body": "[redacted]"}
    return {}


builder = StateGraph(State)
builder.add_node("render", render)
builder.add_node("privacy", privacy)
builder.add_edge(START, "render")
builder.add_edge(START, "privacy")
builder.add_edge("render", END)
builder.add_edge("privacy", END)
graph = builder.compile()
