import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

BLOCKED = frozenset({"scam", "idiot"})

class Post(TypedDict):
    comment: str

class Ruling(TypedDict):
    status: str
    checks_run: int

class State(Post, Ruling):
    votes: Annotated[list[dict], operator.add]

def wording(state: State):
    hits = BLOCKED & set(state["comment"].lower().split())
    return {"votes": [{"block": bool(hits), "risk": len(hits)}]}

def links(state: State):
    return {"votes": [{"block": False, "risk": state["comment"].count("www.")}]}

def shouting(state: State):
    return {"votes": [{"block": False, "risk": int(state["comment"].isupper())}]}

def rule(state: State):
    votes = state["votes"]
    if any(v["block"] for v in votes):
        status = "removed"
    else:
        status = "held" if sum(v["risk"] for v in votes) >= 2 else "published"
    return {"status": status, "checks_run": len(votes)}

workflow = StateGraph(State, input_schema=Post, output_schema=Ruling)
workflow.add_node("wording", wording)
workflow.add_node("links", links)
workflow.add_node("shouting", shouting)
workflow.add_node("rule", rule)
workflow.add_edge(START, "wording")
workflow.add_edge(START, "links")
workflow.add_edge(START, "shouting")
workflow.add_edge("wording", "rule")
workflow.add_edge("links", "rule")
workflow.add_edge("shouting", "rule")
workflow.add_edge("rule", END)
graph = workflow.compile()

INPUT = {"comment": "see www.a.example and www.b.example"}
