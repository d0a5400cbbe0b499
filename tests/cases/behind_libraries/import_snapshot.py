"""A lazily imported module captures a setting in a default argument."""
from typing import TypedDict
from helper_settings import settings

from langgraph.graph import END, START, StateGraph

CURRENCIES = {"DE": "EUR", "US": "USD"}


class State(TypedDict, total=False):
    country: str
    localised: bool
    price: str


def localise(state):
    settings.currency = CURRENCIES[state["country"]]
    return {"localised": True}


def quote(state):
    import helper_pricing

    return {"price": helper_pricing.label(20)}


builder = StateGraph(State)
builder.add_node("localise", localise)
builder.add_node("quote", quote)
builder.add_edge(START, "localise")
builder.add_edge(START, "quote")
builder.add_edge("localise", END)
builder.add_edge("quote", END)
graph = builder.compile()

INPUT = {"country": "DE"}
