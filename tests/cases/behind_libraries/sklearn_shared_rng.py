from typing import Any, TypedDict
import numpy as np
from sklearn.model_selection import train_test_split
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    test: list
    valid: list

RNG = np.random.RandomState(0)
ROWS = list(range(20))

def holdout(state):
    return {"test": train_test_split(ROWS, random_state=RNG)[1]}

def validation(state):
    return {"valid": train_test_split(ROWS, random_state=RNG)[1]}

builder = StateGraph(State)
builder.add_node("holdout", holdout)
builder.add_node("validation", validation)
builder.add_edge(START, "holdout")
builder.add_edge(START, "validation")
graph = builder.compile()
