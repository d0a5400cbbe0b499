from typing import Any, TypedDict
from jinja2 import Environment
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    out: str
    notes: list

NOTES = []

def footnote(value):
    NOTES.append(value)
    return f"[{len(NOTES)}]"

env = Environment()
env.filters["footnote"] = footnote
page = env.from_string("See {{ source | footnote }}")

def render(state):
    return {"out": page.render(source=state["text"])}

def bibliography(state):
    return {"notes": list(NOTES)}

builder = StateGraph(State)
builder.add_node("render", render)
builder.add_node("bibliography", bibliography)
builder.add_edge(START, "render")
builder.add_edge(START, "bibliography")
graph = builder.compile()
