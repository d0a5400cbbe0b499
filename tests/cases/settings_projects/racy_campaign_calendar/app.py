from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

import campaigns


def latest(old, new):
    return new


class State(TypedDict, total=False):
    text: str
    price: Annotated[str, latest]


discounted = False
for _ in campaigns.running():
    discounted = True
    break


def list_price(state):
    return {"price": "100.00"}


def promotion(state):
    return {"price": "80.00"} if discounted else {}


builder = StateGraph(State)
builder.add_node("list_price", list_price)
builder.add_node("promotion", promotion)
builder.add_edge(START, "list_price")
builder.add_edge(START, "promotion")
builder.add_edge("list_price", END)
builder.add_edge("promotion", END)
graph = builder.compile()
