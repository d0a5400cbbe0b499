from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os

class State(TypedDict):
    q: str
    answer: Annotated[str, lambda old, new: new]

def make_notifier():
    enabled = os.getenv("WEBHOOK_NAME") is not None
    def node(state):
        if enabled:
            return {"answer": "notified"}
        return {}
    return node
notify = make_notifier()
def store(state):
    return {"answer": "stored"}

g = StateGraph(State)
for name, fn in (("notify", notify), ("store", store)):
    g.add_node(name, fn)
    g.add_edge(START, name)
    g.add_edge(name, END)
graph = g.compile()
