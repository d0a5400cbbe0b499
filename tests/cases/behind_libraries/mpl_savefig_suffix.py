from typing import Any, TypedDict
from pathlib import Path
from matplotlib.figure import Figure
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    out: str

def chart(state):
    figure = Figure()
    figure.subplots().plot([1, 2, len(state["text"])])
    figure.savefig("chart")
    return {"done": True}

def page(state):
    return {"out": "<img src=chart.png>" if Path("chart.png").exists() else "no chart"}

builder = StateGraph(State)
builder.add_node("chart", chart)
builder.add_node("page", page)
builder.add_edge(START, "chart")
builder.add_edge(START, "page")
graph = builder.compile()
