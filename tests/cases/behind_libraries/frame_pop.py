from typing import Any, TypedDict
from langgraph.graph import StateGraph, START
import pandas as pd

class State(TypedDict, total=False):
    text: str
    item: Any
    a: Any
    b: Any

def prepare(state: State):
    return {"item": pd.DataFrame({"a": [1], "y": [2]})}

def left(state: State):
    item = state["item"]
    return {"a": item.pop("y").tolist()}

def right(state: State):
    item = state["item"]
    return {"b": list(item.columns)}

builder = StateGraph(State)
builder.add_node("prepare", prepare)
builder.add_edge(START, "prepare")
builder.add_node("left", left)
builder.add_edge('prepare', "left")
builder.add_node("right", right)
builder.add_edge('prepare', "right")
graph = builder.compile()
INPUT = {"text": "hello"}
