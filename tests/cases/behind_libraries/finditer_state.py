from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    item: Any
    a: Any
    b: Any

import re

def prepare(s):
    return {"item": re.finditer(r"\w+", s["text"])}

def left(s):
    return {"a": [m.group() for m in s["item"]]}

def right(s):
    return {"b": sum(1 for _ in s["item"])}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_node("prepare", prepare)
builder.add_edge(START, "prepare")
builder.add_edge("prepare", "left")
builder.add_edge("prepare", "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
