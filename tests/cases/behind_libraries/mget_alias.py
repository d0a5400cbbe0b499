from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

from langchain_core.stores import InMemoryStore
PROFILES = InMemoryStore()
PROFILES.mset([("ann", {"visits": 0})])

def left(s):
    profile = PROFILES.mget(["ann"])[0]
    profile["visits"] += 1
    return {"a": "counted"}

def right(s):
    return {"b": PROFILES.mget(["ann"])[0]["visits"]}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
