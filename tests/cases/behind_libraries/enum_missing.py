from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

import enum
UNKNOWN = []
class Topic(enum.Enum):
    BILLING = "billing"
    OTHER = "other"
    @classmethod
    def _missing_(cls, value):
        UNKNOWN.append(value)
        return cls.OTHER

def left(s):
    return {"a": Topic(s["text"]).value}

def right(s):
    return {"b": len(UNKNOWN)}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
