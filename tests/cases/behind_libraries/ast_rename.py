from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

import ast
TREE = ast.parse("total = price * qty")

def left(s):
    for node in ast.walk(TREE):
        if isinstance(node, ast.Name):
            node.id = node.id.upper()
    return {"a": "renamed"}

def right(s):
    return {"b": ast.unparse(TREE)}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
