from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

import weakref
class Session:
    pass
OPEN = {"ann": Session()}
LAST = weakref.ref(OPEN["ann"])

def left(s):
    del OPEN["ann"]
    return {"a": "signed out"}

def right(s):
    return {"b": LAST() is not None}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
