from typing import Any, TypedDict
import subprocess
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    out: str

def prepare(state):
    with open("words.txt", "w") as f:
        f.write("pear\napple\n")
    return {}

def tidy(state):
    subprocess.run(["sort", "-o", "words.txt", "words.txt"], check=True)
    return {"done": True}

def first(state):
    with open("words.txt") as f:
        return {"out": f.readline()}

builder = StateGraph(State)
builder.add_node("prepare", prepare)
builder.add_node("tidy", tidy)
builder.add_node("first", first)
builder.add_edge(START, "prepare")
builder.add_edge("prepare", "tidy")
builder.add_edge("prepare", "first")
graph = builder.compile()
