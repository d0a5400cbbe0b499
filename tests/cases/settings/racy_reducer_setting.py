from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os

def choose_reducer():
    if os.getenv("KEEP_ORDER"):
        return lambda old, new: old + new
    return lambda old, new: sorted(old + new)

class State(TypedDict, total=False):
    tags: Annotated[list, choose_reducer()]

def topic(state):
    return {"tags": ["sport"]}

def language(state):
    return {"tags": ["en"]}

builder = StateGraph(State)
builder.add_node("topic", topic)
builder.add_node("language", language)
builder.add_edge(START, "topic")
builder.add_edge(START, "language")
builder.add_edge("topic", END)
builder.add_edge("language", END)
graph = builder.compile()
