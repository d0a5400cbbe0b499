import networkx as nx
from typing import Any, TypedDict
from langgraph.graph import StateGraph, START
class S(TypedDict, total=False):
    q: str
    obj: Any
    data: Any
    x: Any
    y: Any
def prep(s):
    adj = {"u": {"v": {"w": 1}}}
    G = nx.DiGraph()
    G.add_node("u", info=adj)
    return {"obj": G.nodes, "data": adj}
def a(s):
    s["data"]["z"] = {}
    return {"x": 1}
def b(s): return {"y": len(s["obj"]["u"]["info"])}
g = StateGraph(S)
g.add_node(prep).add_node(a).add_node(b)
g.add_edge(START, "prep").add_edge("prep", "a").add_edge("prep", "b")
graph = g.compile()
INPUT = {"q": "one two three"}
