"""Filling a template from an earlier node's defaultdict adds the missing slots."""
from typing import TypedDict
from collections import defaultdict

from langgraph.graph import END, START, StateGraph

LETTER = "Dear {title} {name}"


class State(TypedDict, total=False):
    form: dict[str, str]
    slots: dict[str, str]
    letter: str
    filled: int


def collect(state):
    return {"slots": defaultdict(str, state["form"])}


def write_letter(state):
    return {"letter": LETTER.format_map(state["slots"])}


def progress(state):
    return {"filled": len(state["slots"])}


builder = StateGraph(State)
builder.add_node("collect", collect)
builder.add_node("write_letter", write_letter)
builder.add_node("progress", progress)
builder.add_edge(START, "collect")
builder.add_edge("collect", "write_letter")
builder.add_edge("collect", "progress")
builder.add_edge("write_letter", END)
builder.add_edge("progress", END)
graph = builder.compile()

INPUT = {"form": {"name": "Ada"}}
