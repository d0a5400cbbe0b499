from typing import Any, TypedDict
import io
import zipfile
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    n: int

ENTRY = zipfile.ZipInfo("note.txt")

def pack(state):
    with zipfile.ZipFile(io.BytesIO(), "w") as archive:
        archive.writestr(ENTRY, state["text"])
    return {"done": True}

def measure(state):
    return {"n": ENTRY.file_size}

builder = StateGraph(State)
builder.add_node("pack", pack)
builder.add_node("measure", measure)
builder.add_edge(START, "pack")
builder.add_edge(START, "measure")
graph = builder.compile()
