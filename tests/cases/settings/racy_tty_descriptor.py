import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import sys

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

class Interactive:
    def __set_name__(self, owner, name):
        setattr(owner, name, sys.stdout.isatty())

class Console:
    progress = Interactive()

def download(state):
    return {"log": ["done"]}

def spinner(state):
    return {"log": ["..."]} if Console.progress else {}

builder = StateGraph(State)
builder.add_node("download", download)
builder.add_node("spinner", spinner)
builder.add_edge(START, "download")
builder.add_edge(START, "spinner")
builder.add_edge("download", END)
builder.add_edge("spinner", END)
graph = builder.compile()
