"""A lazy import defines a subclass, and rules are discovered through __subclasses__."""
from typing import TypedDict
from helper_rules import Rule

from langgraph.graph import END, START, StateGraph

def active_rules():
    return sorted(rule.__name__ for rule in Rule.__subclasses__())


class State(TypedDict, total=False):
    text: str
    redacted: str
    rules: list[str]


def scrub(state):
    from helper_privacy import redact

    return {"redacted": redact(state["text"])}


def list_rules(state):
    return {"rules": active_rules()}


builder = StateGraph(State)
builder.add_node("scrub", scrub)
builder.add_node("list_rules", list_rules)
builder.add_edge(START, "scrub")
builder.add_edge(START, "list_rules")
builder.add_edge("scrub", END)
builder.add_edge("list_rules", END)
graph = builder.compile()

INPUT = {"text": "ada@example"}
