from typing import TypedDict
from langgraph.graph import END, START, StateGraph
import itertools
import os

class State(TypedDict, total=False):
    left: int
    right: int

class Session:
    def __init__(self):
        self.requests = 0

    def send(self):
        self.requests += 1
        return self.requests

pool = itertools.cycle([Session() for _ in range(int(os.getenv("POOL_SIZE", "4")))])
user_session = next(pool)
order_session = next(pool)

def users(state):
    return {"left": user_session.send()}

def orders(state):
    return {"right": order_session.send()}

builder = StateGraph(State)
builder.add_node("users", users)
builder.add_node("orders", orders)
builder.add_edge(START, "users")
builder.add_edge(START, "orders")
builder.add_edge("users", END)
builder.add_edge("orders", END)
graph = builder.compile()
