import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import sqlite3
from collections import defaultdict
from contextlib import closing

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

flags = defaultdict(bool)
try:
    with closing(sqlite3.connect("file:flags.db?mode=ro", uri=True)) as db:
        for (name,) in db.execute("select name from flags"):
            flags[name] = True
except sqlite3.Error:
    pass
UPSELL = flags["upsell"]

def cart(state):
    return {"log": ["cart"]}

def offer(state):
    return {"log": ["offer"]} if UPSELL else {}

builder = StateGraph(State)
builder.add_node("cart", cart)
builder.add_node("offer", offer)
builder.add_edge(START, "cart")
builder.add_edge(START, "offer")
builder.add_edge("cart", END)
builder.add_edge("offer", END)
graph = builder.compile()
