from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

import os
from pathlib import Path
os.mkdir("staging")
Path("staging/index.html").write_text("hello")

def left(s):
    os.rename("staging", "public")
    return {"a": "published"}

def right(s):
    return {"b": os.path.exists("public/index.html")}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
