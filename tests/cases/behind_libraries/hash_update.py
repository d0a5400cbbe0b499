import hashlib
from typing import Any, TypedDict
from langgraph.graph import StateGraph, START
class S(TypedDict, total=False):
    q: str
    obj: Any
    data: Any
    x: Any
    y: Any
def prep(s): return {"obj": hashlib.sha256(s["q"].encode())}
def a(s): return {"x": s["obj"].update(b"a") or "ok"}
def b(s): return {"y": s["obj"].hexdigest()}
g = StateGraph(S)
g.add_node(prep).add_node(a).add_node(b)
g.add_edge(START, "prep").add_edge("prep", "a").add_edge("prep", "b")
graph = g.compile()
INPUT = {"q": "one two three"}
