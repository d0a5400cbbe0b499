from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

import heapq
LOOKED_UP = {}
class Job:
    def __init__(self, name):
        self.name = name
    def __lt__(self, other):
        return LOOKED_UP.setdefault(self.name, len(self.name)) < len(other.name)

def left(s):
    heap = []
    for word in s["text"].split():
        heapq.heappush(heap, Job(word))
    return {"a": heap[0].name}

def right(s):
    return {"b": len(LOOKED_UP)}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
