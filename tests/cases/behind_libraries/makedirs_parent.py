from typing import Any, TypedDict
from langgraph.graph import StateGraph, START
import os

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

def left(state: State):
    os.makedirs("out/charts", exist_ok=True)
    return {"a": 1}

def right(state: State):
    return {"b": os.path.isdir("out")}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_edge(START, "left")
builder.add_node("right", right)
builder.add_edge(START, "right")
graph = builder.compile()
INPUT = {"text": "hello"}
