from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

def make_agent(key, model):
    def node(state):
        return {key: f"answer from {model}"}
    return node

writer = make_agent("result", os.getenv("WRITER_MODEL", "small"))
critic = make_agent("note", os.getenv("CRITIC_MODEL", "small"))

builder = StateGraph(State)
builder.add_node("writer", writer)
builder.add_node("critic", critic)
builder.add_edge(START, "writer")
builder.add_edge(START, "critic")
builder.add_edge("writer", END)
builder.add_edge("critic", END)
graph = builder.compile()
