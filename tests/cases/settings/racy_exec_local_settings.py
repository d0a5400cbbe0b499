import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

SHOW_SOURCES = False

if os.path.exists("local_settings.py"):
    with open("local_settings.py") as fh:
        exec(fh.read())

def answer(state):
    return {"log": ["answer"]}

def sources(state):
    return {"log": ["sources"]} if SHOW_SOURCES else {}

builder = StateGraph(State)
builder.add_node("answer", answer)
builder.add_node("sources", sources)
builder.add_edge(START, "answer")
builder.add_edge(START, "sources")
builder.add_edge("answer", END)
builder.add_edge("sources", END)
graph = builder.compile()
