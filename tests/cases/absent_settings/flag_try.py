import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
try:
    os.environ["CRM_URL"]
    HAS_CRM = True
except KeyError:
    HAS_CRM = False

class State(TypedDict):
    q: str
    notes: Annotated[list[str], operator.add]

def enrich(state):
    return {"notes": ["crm"]} if HAS_CRM else {}
def base(state):
    return {"notes": [state["q"]]}

g = StateGraph(State)
for name, fn in (("enrich", enrich), ("base", base)):
    g.add_node(name, fn)
    g.add_edge(START, name)
    g.add_edge(name, END)
graph = g.compile()
