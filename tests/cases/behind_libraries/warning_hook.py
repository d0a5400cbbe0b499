from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

import warnings
NOTICES = []

def collect(message, category, filename, lineno, file=None, line=None):
    NOTICES.append(str(message))
warnings.simplefilter("always", UserWarning)
warnings.showwarning = collect

def left(s):
    warnings.warn("query is short")
    return {"a": "checked"}

def right(s):
    return {"b": list(NOTICES)}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
