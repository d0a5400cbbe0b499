import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from registry import handler, resolve


class State(TypedDict, total=False):
    text: str
    company: str
    notes: Annotated[list, operator.add]


@handler("score", "plain")
def score(state):
    return {"notes": ["lead scored"]}


@handler("enrich", "quiet")
def enrich(state):
    return {"company": state["text"]}


@handler("enrich", "verbose")
def enrich_verbose(state):
    return {"company": state["text"], "notes": ["lead enriched"]}


try:
    import site_handlers  # noqa: F401  (optional, supplied by each installation)
except ImportError:
    pass

builder = StateGraph(State)
builder.add_node("score", resolve("score"))
builder.add_node("enrich", resolve("enrich"))
builder.add_edge(START, "score")
builder.add_edge(START, "enrich")
builder.add_edge("score", END)
builder.add_edge("enrich", END)
graph = builder.compile()
