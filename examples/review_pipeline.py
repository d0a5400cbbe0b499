"""Fan out to three checks, join them, and gate on the result.

Each check has its own score, but all append to `warnings`, whose order then rests on the nodes' names.
"""

import operator
from typing import Annotated, Literal, TypedDict

from langgraph.graph import END, START, StateGraph


class Review(TypedDict, total=False):
    draft: str
    scores: Annotated[dict[str, int], operator.or_]
    warnings: Annotated[list[str], operator.add]
    lowest: int
    outcome: str


def length(state: Review) -> Review:
    if len(state["draft"]) < 20:
        return {"scores": {"length": 0}, "warnings": ["the draft is short"]}
    return {"scores": {"length": 1}}


def sources(state: Review) -> Review:
    if "http" not in state["draft"]:
        return {"scores": {"sources": 0}, "warnings": ["it cites no source"]}
    return {"scores": {"sources": 1}}


def tone(state: Review) -> Review:
    if "!" in state["draft"]:
        return {"scores": {"tone": 0}, "warnings": ["it shouts"]}
    return {"scores": {"tone": 1}}


def join(state: Review) -> Review:
    return {"lowest": min(state["scores"].values())}


def gate(state: Review) -> Literal["publish", "reject"]:
    return "publish" if state["lowest"] > 0 else "reject"


def publish(state: Review) -> Review:
    return {"outcome": "published"}


def reject(state: Review) -> Review:
    return {"outcome": "rejected: " + "; ".join(state["warnings"])}


builder = StateGraph(Review)
builder.add_node("length", length)
builder.add_node("sources", sources)
builder.add_node("tone", tone)
builder.add_node("join", join)
builder.add_node("publish", publish)
builder.add_node("reject", reject)
builder.add_edge(START, "length")
builder.add_edge(START, "sources")
builder.add_edge(START, "tone")
builder.add_edge(["length", "sources", "tone"], "join")
builder.add_conditional_edges("join", gate)
builder.add_edge("publish", END)
builder.add_edge("reject", END)
graph = builder.compile()
