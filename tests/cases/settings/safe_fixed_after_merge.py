from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import json
from pathlib import Path

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

path = Path("config.json")
user = json.loads(path.read_text()) if path.exists() else {}
DEFAULTS = {"model": "small", "temperature": 0}
WRITER = {**DEFAULTS, **user, "key": "result"}
CRITIC = {**DEFAULTS, **user, "key": "note"}

def writer(state):
    return {WRITER["key"]: str(WRITER["model"])}

def critic(state):
    return {CRITIC["key"]: str(CRITIC["model"])}

builder = StateGraph(State)
builder.add_node("writer", writer)
builder.add_node("critic", critic)
builder.add_edge(START, "writer")
builder.add_edge(START, "critic")
builder.add_edge("writer", END)
builder.add_edge("critic", END)
graph = builder.compile()
