import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
from functools import lru_cache
from pathlib import Path

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

@lru_cache(maxsize=None)
def get_tier():
    path = Path("tier")
    return path.read_text().strip() if path.exists() else "free"

get_tier()  # fail early if unreadable

def basic(state):
    return {"log": ["basic"]}

def premium(state):
    return {"log": ["premium"]} if get_tier() == "pro" else {}

builder = StateGraph(State)
builder.add_node("basic", basic)
builder.add_node("premium", premium)
builder.add_edge(START, "basic")
builder.add_edge(START, "premium")
builder.add_edge("basic", END)
builder.add_edge("premium", END)
graph = builder.compile()
