from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

import numpy as np
np.save("scores.npy", np.zeros(3))

def left(s):
    scores = np.load("scores.npy", mmap_mode="r+")
    scores[0] = len(s["text"])
    return {"a": "scored"}

def right(s):
    return {"b": float(np.load("scores.npy")[0])}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
