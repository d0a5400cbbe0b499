from typing import Any, TypedDict
import io
import wave
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    buffer: Any
    writer: Any
    done: bool
    n: int

def prepare(state):
    buffer = io.BytesIO()
    writer = wave.open(buffer, "wb")
    writer.setparams((1, 1, 8000, 0, "NONE", "none"))
    return {"buffer": buffer, "writer": writer}

def record(state):
    state["writer"].writeframes(state["text"].encode())
    return {"done": True}

def measure(state):
    return {"n": len(state["buffer"].getvalue())}

builder = StateGraph(State)
builder.add_node("prepare", prepare)
builder.add_node("record", record)
builder.add_node("measure", measure)
builder.add_edge(START, "prepare")
builder.add_edge("prepare", "record")
builder.add_edge("prepare", "measure")
graph = builder.compile()
