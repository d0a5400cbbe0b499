import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
KEYS = [k for k in os.getenv("SEARCH_KEYS", "").split(",") if k]

class State(TypedDict):
    q: str
    notes: Annotated[list[str], operator.add]

def search(state):
    return {"notes": [f"web:{state['q']}:{k[:2]}" for k in KEYS]}
def news(state):
    return {"notes": ["news:" + state["q"]]}

g = StateGraph(State)
for name, fn in (("search", search), ("news", news)):
    g.add_node(name, fn)
    g.add_edge(START, name)
    g.add_edge(name, END)
graph = g.compile()
