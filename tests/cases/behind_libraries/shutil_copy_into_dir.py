from typing import Any, TypedDict
import os
import shutil
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    out: str

def prepare(state):
    os.makedirs("public", exist_ok=True)
    with open("index.html", "w") as f:
        f.write(state["text"])
    with open("public/index.html", "w") as f:
        f.write("coming soon")
    return {}

def publish(state):
    shutil.copy("index.html", "public")
    return {"done": True}

def preview(state):
    with open("public/index.html") as f:
        return {"out": f.read()}

builder = StateGraph(State)
builder.add_node("prepare", prepare)
builder.add_node("publish", publish)
builder.add_node("preview", preview)
builder.add_edge(START, "prepare")
builder.add_edge("prepare", "publish")
builder.add_edge("prepare", "preview")
graph = builder.compile()
