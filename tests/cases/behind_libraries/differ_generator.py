import difflib
from typing import Any, TypedDict
from langgraph.graph import StateGraph, START
class S(TypedDict, total=False):
    q: str
    obj: Any
    data: Any
    x: Any
    y: Any
def prep(s): return {"obj": difflib.Differ().compare(s["q"].split(), ["one"])}
def a(s): return {"x": "\n".join(s["obj"])}
def b(s): return {"y": sorted(s["obj"])}
g = StateGraph(S)
g.add_node(prep).add_node(a).add_node(b)
g.add_edge(START, "prep").add_edge("prep", "a").add_edge("prep", "b")
graph = g.compile()
INPUT = {"q": "one two three"}
