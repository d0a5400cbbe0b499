import argparse
from typing import Any, TypedDict
from langgraph.graph import StateGraph, START
class S(TypedDict, total=False):
    q: str
    obj: Any
    data: Any
    x: Any
    y: Any
TAGS = []
def prep(s):
    p = argparse.ArgumentParser()
    p.add_argument("--tags", default=TAGS)
    return {"obj": p.parse_args([])}
def a(s):
    TAGS.append("t")
    return {"x": 1}
def b(s): return {"y": len(s["obj"].tags)}
g = StateGraph(S)
g.add_node(prep).add_node(a).add_node(b)
g.add_edge(START, "prep").add_edge("prep", "a").add_edge("prep", "b")
graph = g.compile()
INPUT = {"q": "one two three"}
