from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
from os import environ
from dotenv import load_dotenv

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

load_dotenv(".env")
environ.setdefault("REVIEW_MODE", "comment")

def draft(state):
    return {"result": "draft"}

def review(state, *, mode=environ["REVIEW_MODE"]):
    match mode:
        case "replace":
            return {"result": "rewritten"}
        case _:
            return {"note": "looks fine"}

builder = StateGraph(State)
builder.add_node("draft", draft)
builder.add_node("review", review)
builder.add_edge(START, "draft")
builder.add_edge(START, "review")
builder.add_edge("draft", END)
builder.add_edge("review", END)
graph = builder.compile()
