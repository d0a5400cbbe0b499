from typing import Any, TypedDict
import os
import shutil
import tempfile
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    folder: str
    found: bool

def prepare(state):
    folder = tempfile.mkdtemp(dir=".")
    with open(os.path.join(folder, "draft.txt"), "w") as f:
        f.write(state["text"])
    return {"folder": folder}

def cleanup(state):
    shutil.rmtree(state["folder"])
    return {"folder": ""}

def check(state):
    return {"found": os.path.exists(os.path.join(state["folder"], "draft.txt"))}

builder = StateGraph(State)
builder.add_node("prepare", prepare)
builder.add_node("cleanup", cleanup)
builder.add_node("check", check)
builder.add_edge(START, "prepare")
builder.add_edge("prepare", "cleanup")
builder.add_edge("prepare", "check")
graph = builder.compile()
