from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

import numpy as np
LINES = iter(["1 2", "3 4", "5 6"])

def left(s):
    return {"a": float(np.loadtxt(LINES, max_rows=1)[0])}

def right(s):
    return {"b": float(np.loadtxt(LINES, max_rows=1)[1])}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
