from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
from pathlib import Path

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

HOOKS = []
degraded = False

def on_startup(fn):
    HOOKS.append(fn)
    return fn

@on_startup
def check_maintenance():
    global degraded
    if not Path("MAINTENANCE").exists():
        return
    degraded = True

for hook in HOOKS:
    hook()

def serve(state):
    return {"result": "ok"}

def health(state):
    return {"result": "maintenance"} if degraded else {"note": "healthy"}

builder = StateGraph(State)
builder.add_node("serve", serve)
builder.add_node("health", health)
builder.add_edge(START, "serve")
builder.add_edge(START, "health")
builder.add_edge("serve", END)
builder.add_edge("health", END)
graph = builder.compile()
