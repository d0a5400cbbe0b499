from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

SOURCES = [
    ("news", "result", os.getenv("NEWS_PATH", "news.txt")),
    ("wiki", "note", os.getenv("WIKI_PATH", "wiki.txt")),
]

def reader(key, path):
    return lambda state: {key: f"read {path}"}

builder = StateGraph(State)
for name, key, path in SOURCES:
    builder.add_node(name, reader(key, path))
    builder.add_edge(START, name)
    builder.add_edge(name, END)
graph = builder.compile()
