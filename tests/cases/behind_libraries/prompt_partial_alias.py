from langchain_core.prompts import PromptTemplate
from typing import Any, TypedDict
from langgraph.graph import StateGraph, START
class S(TypedDict, total=False):
    q: str
    obj: Any
    data: Any
    x: Any
    y: Any
FACTS = []
def prep(s): return {"obj": PromptTemplate.from_template("{facts} {q}").partial(facts=FACTS)}
def a(s):
    FACTS.append("f")
    return {"x": 1}
def b(s): return {"y": s["obj"].format(q="q")}
g = StateGraph(S)
g.add_node(prep).add_node(a).add_node(b)
g.add_edge(START, "prep").add_edge("prep", "a").add_edge("prep", "b")
graph = g.compile()
INPUT = {"q": "one two three"}
