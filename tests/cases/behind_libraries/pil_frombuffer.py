from typing import Any, TypedDict
from PIL import Image
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    n: int

FRAME = bytearray(16)
view = Image.frombuffer("L", (4, 4), FRAME, "raw", "L", 0, 1)

def capture(state):
    FRAME[0] = 200
    return {"done": True}

def brightness(state):
    return {"n": view.getpixel((0, 0))}

builder = StateGraph(State)
builder.add_node("capture", capture)
builder.add_node("brightness", brightness)
builder.add_edge(START, "capture")
builder.add_edge(START, "brightness")
graph = builder.compile()
