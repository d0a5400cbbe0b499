import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os

class State(TypedDict):
    q: str
    notes: Annotated[list[str], operator.add]

if os.getenv("MODERATION_LEVEL"):
    def moderate(state):
        return {"notes": ["moderated"]}
else:
    def moderate(state):
        return {}
def respond(state):
    return {"notes": ["response"]}

g = StateGraph(State)
for name, fn in (("moderate", moderate), ("respond", respond)):
    g.add_node(name, fn)
    g.add_edge(START, name)
    g.add_edge(name, END)
graph = g.compile()
