from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    item: Any
    a: Any
    b: Any

STOCK = {"apple": 1}
CATALOG = STOCK.keys()

def prepare(s):
    return {"item": CATALOG}

def left(s):
    STOCK["pear"] = 2
    return {"a": "stocked"}

def right(s):
    return {"b": len(s["item"])}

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
