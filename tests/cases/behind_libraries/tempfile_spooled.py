from typing import Any, TypedDict
import tempfile
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    closed: bool

scratch = tempfile.SpooledTemporaryFile(mode="w+")

def finish(state):
    with scratch:
        pass
    return {"done": True}

def status(state):
    return {"closed": scratch.closed}

builder = StateGraph(State)
builder.add_node("finish", finish)
builder.add_node("status", status)
builder.add_edge(START, "finish")
builder.add_edge(START, "status")
graph = builder.compile()
