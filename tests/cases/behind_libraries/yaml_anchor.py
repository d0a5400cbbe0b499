from typing import Any, TypedDict
from langgraph.graph import StateGraph, START
import yaml

class State(TypedDict, total=False):
    text: str
    item: Any
    a: Any
    b: Any

def prepare(state: State):
    return {"item": yaml.safe_load("a: &d {n: 1}\nb: *d")}

def left(state: State):
    item = state["item"]
    item["a"]["n"] = 5
    return {"a": 1}

def right(state: State):
    item = state["item"]
    return {"b": item["b"]["n"]}

builder = StateGraph(State)
builder.add_node("prepare", prepare)
builder.add_edge(START, "prepare")
builder.add_node("left", left)
builder.add_edge('prepare', "left")
builder.add_node("right", right)
builder.add_edge('prepare', "right")
graph = builder.compile()
INPUT = {"text": "hello"}
