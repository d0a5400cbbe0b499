from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
def detect_provider():
    for name in ("ALPHA", "BETA"):
        if os.getenv(f"{name}_ENDPOINT"):
            return name.lower(), True
    return "offline", False
PROVIDER, ONLINE = detect_provider()

class State(TypedDict):
    q: str
    answer: Annotated[str, lambda old, new: new]

def primary(state):
    return {"answer": "live answer"} if ONLINE else {}
def backup(state):
    return {"answer": "canned answer"}

g = StateGraph(State)
for name, fn in (("primary", primary), ("backup", backup)):
    g.add_node(name, fn)
    g.add_edge(START, name)
    g.add_edge(name, END)
graph = g.compile()
