from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

import difflib
MATCHER = difflib.SequenceMatcher(None, "", "refund policy")

def left(s):
    MATCHER.set_seq1(s["text"])
    return {"a": MATCHER.ratio()}

def right(s):
    return {"b": MATCHER.ratio()}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
