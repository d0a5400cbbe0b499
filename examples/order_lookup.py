import sqlite3
from typing import TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict):
    customer: str
    orders: list


def look_up(state: State):
    db = sqlite3.connect("shop.db")
    rows = db.execute(f"SELECT id FROM orders WHERE customer = '{state['customer']}'")
    return {"orders": rows.fetchall()}


graph = StateGraph(State).add_node(look_up).add_edge(START, "look_up").compile()
