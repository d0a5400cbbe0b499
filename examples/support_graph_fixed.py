"""The support graph with its race fixed: `orders` follows `billing`, so the names no longer matter."""

import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


class Ticket(TypedDict, total=False):
    question: str
    topic: str
    notes: Annotated[list[str], operator.add]
    reply: str


def triage(state: Ticket) -> Ticket:
    return {"topic": "refund" if "refund" in state["question"].lower() else "other"}


def route(state: Ticket) -> list[str]:
    return ["billing"] if state["topic"] == "refund" else ["faq"]


def billing(state: Ticket) -> Ticket:
    return {"notes": ["Your refund is approved."]}


def orders(state: Ticket) -> Ticket:
    return {"notes": ["Your order has shipped."]}


def faq(state: Ticket) -> Ticket:
    return {"notes": ["Please see the FAQ."]}


def respond(state: Ticket) -> Ticket:
    return {"reply": state["notes"][0]}


builder = StateGraph(Ticket)
builder.add_node("triage", triage)
builder.add_node("billing", billing)
builder.add_node("orders", orders)
builder.add_node("faq", faq)
builder.add_node("respond", respond)
builder.add_edge(START, "triage")
builder.add_conditional_edges("triage", route, ["billing", "faq"])
builder.add_edge("billing", "orders")
builder.add_edge("orders", "respond")
builder.add_edge("faq", "respond")
builder.add_edge("respond", END)
graph = builder.compile()
