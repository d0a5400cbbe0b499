from typing import Any, TypedDict
import os
import shutil
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    n: int

os.makedirs("site", exist_ok=True)

def bundle(state):
    shutil.make_archive("backup", "tar", "site")
    return {"done": True}

def check(state):
    try:
        with open("backup.tar", "rb") as f:
            return {"n": len(f.read())}
    except FileNotFoundError:
        return {"n": 0}

builder = StateGraph(State)
builder.add_node("bundle", bundle)
builder.add_node("check", check)
builder.add_edge(START, "bundle")
builder.add_edge(START, "check")
graph = builder.compile()
