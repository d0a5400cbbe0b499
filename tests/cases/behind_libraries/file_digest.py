from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

import hashlib
from pathlib import Path
Path("upload.bin").write_bytes(b"invoice 42")
UPLOAD = open("upload.bin", "rb")

def left(s):
    return {"a": hashlib.file_digest(UPLOAD, "sha256").hexdigest()}

def right(s):
    return {"b": hashlib.file_digest(UPLOAD, "md5").hexdigest()}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
