from typing import TypedDict
from langgraph.graph import END, START, StateGraph
import os
HOOKS, seen = [], []
def remember(name):
    seen.append(name)
if os.environ.get("SESSION_MEMORY") == "1":
    HOOKS.append(remember)

class State(TypedDict):
    q: str
    left: str
    right: str

def first(state):
    for hook in HOOKS:
        hook("first")
    return {"left": "ok"}
def second(state):
    return {"right": f"{len(seen)} earlier steps"}

g = StateGraph(State)
for name, fn in (("first", first), ("second", second)):
    g.add_node(name, fn)
    g.add_edge(START, name)
    g.add_edge(name, END)
graph = g.compile()
