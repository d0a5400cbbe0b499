import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
TENANTS = sorted(k[7:] for k in os.environ if k.startswith("TENANT_"))

class State(TypedDict):
    q: str
    notes: Annotated[list[str], operator.add]

def tenants(state):
    if len(TENANTS) > 0:
        return {"notes": ["tenant billing"]}
    return {}
def house(state):
    return {"notes": ["house billing"]}

g = StateGraph(State)
for name, fn in (("tenants", tenants), ("house", house)):
    g.add_node(name, fn)
    g.add_edge(START, name)
    g.add_edge(name, END)
graph = g.compile()
