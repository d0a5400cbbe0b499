from typing import Any, TypedDict
from jinja2 import DictLoader, Environment
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    out: str

TEMPLATES = {"mail": "Hello {{ name }}"}
env = Environment(loader=DictLoader(TEMPLATES))

def customise(state):
    TEMPLATES["mail"] = "Dear {{ name }}"
    return {"done": True}

def render(state):
    return {"out": env.get_template("mail").render(name=state["text"])}

builder = StateGraph(State)
builder.add_node("customise", customise)
builder.add_node("render", render)
builder.add_edge(START, "customise")
builder.add_edge(START, "render")
graph = builder.compile()
