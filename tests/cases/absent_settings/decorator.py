import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
def feature(name):
    def wrap(fn):
        if name in os.getenv("FEATURES", "").split(","):
            return fn
        return lambda state: {}
    return wrap

class State(TypedDict):
    q: str
    notes: Annotated[list[str], operator.add]

@feature("beta")
def beta(state):
    return {"notes": ["beta"]}
def stable(state):
    return {"notes": ["stable"]}

g = StateGraph(State)
g.add_node("beta", beta)
g.add_node("stable", stable)
g.add_edge(START, "beta")
g.add_edge(START, "stable")
g.add_edge(["beta", "stable"], END)
graph = g.compile()
