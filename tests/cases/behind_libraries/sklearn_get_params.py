from typing import Any, TypedDict
from sklearn.linear_model import LogisticRegression
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    weight: float

WEIGHTS = {0: 1.0, 1: 1.0}

def tune(state):
    params = LogisticRegression(class_weight=WEIGHTS).get_params()
    params["class_weight"][1] = 5.0
    return {"done": True}

def report(state):
    return {"weight": WEIGHTS[1]}

builder = StateGraph(State)
builder.add_node("tune", tune)
builder.add_node("report", report)
builder.add_edge(START, "tune")
builder.add_edge(START, "report")
graph = builder.compile()
