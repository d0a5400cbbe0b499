"""An earlier node layers the preferences over defaults; writes go through to them."""
from typing import TypedDict
from collections import ChainMap

from langgraph.graph import END, START, StateGraph

DEFAULTS = {"language": "en"}


class State(TypedDict, total=False):
    prefs: dict[str, str]
    effective: ChainMap
    tone: str
    customised: list[str]


def resolve(state):
    return {"effective": ChainMap(state["prefs"], DEFAULTS)}


def pick_tone(state):
    return {"tone": state["effective"].setdefault("tone", "formal")}


def list_custom(state):
    return {"customised": sorted(state["prefs"])}


builder = StateGraph(State)
builder.add_node("resolve", resolve)
builder.add_node("pick_tone", pick_tone)
builder.add_node("list_custom", list_custom)
builder.add_edge(START, "resolve")
builder.add_edge("resolve", "pick_tone")
builder.add_edge("resolve", "list_custom")
builder.add_edge("pick_tone", END)
builder.add_edge("list_custom", END)
graph = builder.compile()

INPUT = {"prefs": {"language": "de"}}
