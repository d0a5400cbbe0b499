from typing import Any, TypedDict
import matplotlib
matplotlib.use("Agg")
import matplotlib.pyplot as plt
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    out: str

figure, axes = plt.subplots()

def draw(state):
    plt.plot([1, 2, len(state["text"])])
    return {"done": True}

def caption(state):
    return {"out": f"{len(axes.lines)} series"}

builder = StateGraph(State)
builder.add_node("draw", draw)
builder.add_node("caption", caption)
builder.add_edge(START, "draw")
builder.add_edge(START, "caption")
graph = builder.compile()
