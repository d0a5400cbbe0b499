from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

import io
import pandas as pd
UPLOAD = io.StringIO("sku,qty\na,1\nb,2\n")

def left(s):
    try:
        return {"a": len(pd.read_csv(UPLOAD))}
    except ValueError:
        return {"a": 0}

def right(s):
    try:
        return {"b": list(pd.read_csv(UPLOAD).columns)}
    except ValueError:
        return {"b": []}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
