import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

import flags


class State(TypedDict, total=False):
    text: str
    basket: Annotated[list, operator.add]


def make_recommender():
    active = False

    def activate():
        nonlocal active
        active = True

    def recommend(state):
        return {"basket": ["warranty"]} if active else {}

    flags.on_enabled("upsell", activate)
    return recommend


def add_item(state):
    return {"basket": [state["text"]]}


recommend = make_recommender()
flags.load()

builder = StateGraph(State)
builder.add_node("add_item", add_item)
builder.add_node("recommend", recommend)
builder.add_edge(START, "add_item")
builder.add_edge(START, "recommend")
builder.add_edge("add_item", END)
builder.add_edge("recommend", END)
graph = builder.compile()
