from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

PREFIX = os.getenv("PREFIX", "")
WIDTH = int(os.getenv("WIDTH", "80"))
NODES = {}

def writes(key):
    def register(fn):
        def node(state):
            return {key: PREFIX + fn(state)}
        NODES[fn.__name__] = node
        return fn
    return register

@writes("result")
def headline(state):
    return "headline"[:WIDTH]

@writes("note")
def byline(state):
    return "byline"[:WIDTH]

builder = StateGraph(State)
for name, node in NODES.items():
    builder.add_node(name, node)
    builder.add_edge(START, name)
graph = builder.compile()
