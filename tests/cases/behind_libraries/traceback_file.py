from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

import io, traceback
ERRORS = io.StringIO()

def left(s):
    try:
        return {"a": int(s["text"])}
    except ValueError:
        traceback.print_exc(file=ERRORS)
        return {"a": 0}

def right(s):
    return {"b": "degraded" if ERRORS.getvalue() else "healthy"}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
