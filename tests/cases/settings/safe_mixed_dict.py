from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

CONFIG = {
    "top_k": int(os.getenv("TOP_K", "3")),
    "data_dir": os.getenv("DATA_DIR", "data"),
    "outputs": {"search": "result", "stats": "note"},
}

def search(state):
    return {CONFIG["outputs"]["search"]: f"top {CONFIG['top_k']}"}

def stats(state):
    return {CONFIG["outputs"]["stats"]: CONFIG["data_dir"]}

builder = StateGraph(State)
builder.add_node("search", search)
builder.add_node("stats", stats)
builder.add_edge(START, "search")
builder.add_edge(START, "stats")
builder.add_edge("search", END)
builder.add_edge("stats", END)
graph = builder.compile()
