import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import logging
import os

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

logging.getLogger("shop").setLevel(os.getenv("LOG_LEVEL", "INFO"))
TRACE = logging.getLogger("shop.graph").isEnabledFor(logging.DEBUG)

def price(state):
    return {"log": ["priced"]}

def stock(state):
    update = {"note": "in stock"}
    if TRACE:
        update["log"] = ["stock checked"]
    return update

builder = StateGraph(State)
builder.add_node("price", price)
builder.add_node("stock", stock)
builder.add_edge(START, "price")
builder.add_edge(START, "stock")
builder.add_edge("price", END)
builder.add_edge("stock", END)
graph = builder.compile()
