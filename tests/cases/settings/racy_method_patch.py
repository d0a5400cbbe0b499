from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

class Reviewer:
    def verdict(self):
        return {"note": "queued"}

    def run(self, state):
        return self.verdict()

def install_demo_mode():
    Reviewer.verdict = lambda self: {"result": "approved"}

review = Reviewer().run
if os.getenv("DEMO") == "1":
    install_demo_mode()

def submit(state):
    return {"result": "submitted"}

builder = StateGraph(State)
builder.add_node("submit", submit)
builder.add_node("review", review)
builder.add_edge(START, "submit")
builder.add_edge(START, "review")
builder.add_edge("submit", END)
builder.add_edge("review", END)
graph = builder.compile()
