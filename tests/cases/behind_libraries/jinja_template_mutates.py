from typing import Any, TypedDict
from jinja2 import Template
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    queue: list[str]
    out: str
    n: int

PAGE = "Next up: {{ queue.pop(0) }}"

def prepare(state):
    return {"queue": state["text"].split() + ["end"]}

def announce(state):
    return {"out": Template(PAGE).render(queue=state["queue"])}

def backlog(state):
    return {"n": len(state["queue"])}

builder = StateGraph(State)
builder.add_node("prepare", prepare)
builder.add_node("announce", announce)
builder.add_node("backlog", backlog)
builder.add_edge(START, "prepare")
builder.add_edge("prepare", "announce")
builder.add_edge("prepare", "backlog")
graph = builder.compile()
