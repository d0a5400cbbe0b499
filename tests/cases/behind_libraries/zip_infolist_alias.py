from typing import Any, TypedDict
import io
import zipfile
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    archive: Any
    entries: list
    done: bool
    n: int

def prepare(state):
    archive = zipfile.ZipFile(io.BytesIO(), "w")
    return {"archive": archive, "entries": archive.infolist()}

def pack(state):
    state["archive"].writestr("note.txt", state["text"])
    return {"done": True}

def manifest(state):
    return {"n": len(state["entries"])}

builder = StateGraph(State)
builder.add_node("prepare", prepare)
builder.add_node("pack", pack)
builder.add_node("manifest", manifest)
builder.add_edge(START, "prepare")
builder.add_edge("prepare", "pack")
builder.add_edge("prepare", "manifest")
graph = builder.compile()
