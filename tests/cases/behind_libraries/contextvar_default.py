import contextvars
from typing import Any, TypedDict
from langgraph.graph import StateGraph, START
class S(TypedDict, total=False):
    q: str
    obj: Any
    data: Any
    x: Any
    y: Any
NOTES = []
V = contextvars.ContextVar("v", default=NOTES)
def prep(s): return {"obj": V.get()}
def a(s):
    s["obj"].append(1)
    return {"x": 1}
def b(s): return {"y": len(NOTES)}
g = StateGraph(S)
g.add_node(prep).add_node(a).add_node(b)
g.add_edge(START, "prep").add_edge("prep", "a").add_edge("prep", "b")
graph = g.compile()
INPUT = {"q": "one two three"}
