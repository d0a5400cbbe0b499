from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

from functools import lru_cache
@lru_cache(maxsize=None)
def label(amount, unit):
    return f"{amount} {unit}"

def left(s):
    return {"a": label(2, "kg")}

def right(s):
    return {"b": label(4 / 2, "kg")}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
