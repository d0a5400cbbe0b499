import xml.etree.ElementTree as ET
from typing import Any, TypedDict
from langgraph.graph import StateGraph, START
class S(TypedDict, total=False):
    q: str
    obj: Any
    data: Any
    x: Any
    y: Any
def prep(s):
    root = ET.fromstring("<r><c/></r>")
    return {"obj": root, "data": root.find("c").attrib}
def a(s):
    s["data"]["k"] = "v"
    return {"x": 1}
def b(s): return {"y": ET.tostring(s["obj"])}
g = StateGraph(S)
g.add_node(prep).add_node(a).add_node(b)
g.add_edge(START, "prep").add_edge("prep", "a").add_edge("prep", "b")
graph = g.compile()
INPUT = {"q": "one two three"}
