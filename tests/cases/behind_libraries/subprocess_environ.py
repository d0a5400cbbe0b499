from typing import Any, TypedDict
import os
import subprocess
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    out: str

def configure(state):
    os.environ["REPORT_TITLE"] = state["text"]
    return {"done": True}

def build(state):
    result = subprocess.run(["printenv", "REPORT_TITLE"], capture_output=True, text=True)
    return {"out": result.stdout}

builder = StateGraph(State)
builder.add_node("configure", configure)
builder.add_node("build", build)
builder.add_edge(START, "configure")
builder.add_edge(START, "build")
graph = builder.compile()
