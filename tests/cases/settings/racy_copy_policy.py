from typing import TypedDict
from langgraph.graph import END, START, StateGraph
import copy
from pathlib import Path

class State(TypedDict, total=False):
    left: int
    right: int

TEMPLATE = {"history": []}
clone = (copy.deepcopy, copy.copy)[Path(".fast").exists()]

def agent(key):
    memory = clone(TEMPLATE)
    def node(state):
        memory["history"].append(key)
        return {key: len(memory["history"])}
    return node

planner = agent("left")
checker = agent("right")

builder = StateGraph(State)
builder.add_node("planner", planner)
builder.add_node("checker", checker)
builder.add_edge(START, "planner")
builder.add_edge(START, "checker")
builder.add_edge("planner", END)
builder.add_edge("checker", END)
graph = builder.compile()
