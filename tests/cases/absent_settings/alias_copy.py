from typing import TypedDict
from langgraph.graph import END, START, StateGraph
import os
DEFAULTS = {"tone": "plain"}
LOW_MEMORY = os.path.exists("low_memory.flag")
working = DEFAULTS if LOW_MEMORY else dict(DEFAULTS)

class State(TypedDict):
    q: str
    left: str
    right: str

def tune(state):
    working["tone"] = "formal"
    return {"left": "tuned"}
def report(state):
    return {"right": DEFAULTS["tone"]}

g = StateGraph(State)
for name, fn in (("tune", tune), ("report", report)):
    g.add_node(name, fn)
    g.add_edge(START, name)
    g.add_edge(name, END)
graph = g.compile()
