import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

class Context:
    _instance = None

    def __new__(cls, *args):
        if cls._instance is None:
            cls._instance = super().__new__(cls)
        return cls._instance

    def __init__(self, tenant=None):
        self.tenant = tenant

context = Context()

def bootstrap():
    Context(os.getenv("TENANT"))

bootstrap()

def greet(state):
    return {"log": ["hello"]}

def brand(state):
    return {} if context.tenant is None else {"log": ["branded"]}

builder = StateGraph(State)
builder.add_node("greet", greet)
builder.add_node("brand", brand)
builder.add_edge(START, "greet")
builder.add_edge(START, "brand")
builder.add_edge("greet", END)
builder.add_edge("brand", END)
graph = builder.compile()
