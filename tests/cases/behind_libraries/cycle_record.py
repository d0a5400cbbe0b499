from typing import Any, TypedDict
from langgraph.graph import StateGraph, START
import itertools
WORKERS = [{"jobs": 0}]
POOL = itertools.cycle(WORKERS)

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

def left(state: State):
    next(POOL)["jobs"] += 1
    return {"a": 1}

def right(state: State):
    return {"b": WORKERS[0]["jobs"]}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_edge(START, "left")
builder.add_node("right", right)
builder.add_edge(START, "right")
graph = builder.compile()
INPUT = {"text": "hello"}
