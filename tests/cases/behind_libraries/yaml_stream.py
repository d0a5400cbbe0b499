from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

import io, yaml
REPORT = io.StringIO()

def left(s):
    yaml.safe_dump({"title": s["text"]}, REPORT)
    return {"a": "saved"}

def right(s):
    return {"b": REPORT.getvalue()}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
