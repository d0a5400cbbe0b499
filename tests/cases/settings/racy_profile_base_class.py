from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import csv

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

class Defaults:
    attempts = 1

def rows():
    try:
        with open("profile.csv", newline="") as fh:
            yield from csv.DictReader(fh)
    except FileNotFoundError:
        return

class Retrying(Defaults):
    attempts = 3

class Policy(Retrying if any(r["name"] == "retries" for r in rows()) else Defaults):
    label = "fetch"

def primary(state):
    return {"result": "primary"}

def fallback(state):
    update = {"note": Policy.label}
    for attempt in range(1, Policy.attempts):
        update["result"] = f"retry {attempt}"
    return update

builder = StateGraph(State)
builder.add_node("primary", primary)
builder.add_node("fallback", fallback)
builder.add_edge(START, "primary")
builder.add_edge(START, "fallback")
builder.add_edge("primary", END)
builder.add_edge("fallback", END)
graph = builder.compile()
