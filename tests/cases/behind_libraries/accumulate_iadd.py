from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

import itertools, operator
BATCHES = [["a"], ["b"], ["c"]]

def left(s):
    return {"a": [len(seen) for seen in itertools.accumulate(BATCHES, operator.iadd)]}

def right(s):
    return {"b": len(BATCHES[0])}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
