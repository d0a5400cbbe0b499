from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

from abc import ABC
class Exportable(ABC):
    pass
class Invoice:
    pass

def left(s):
    Exportable.register(Invoice)
    return {"a": "export enabled"}

def right(s):
    return {"b": issubclass(Invoice, Exportable)}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
