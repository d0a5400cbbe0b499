from typing import Any, TypedDict
from PIL import Image, ImageDraw
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    pen: Any
    pixels: Any
    done: bool
    n: int

def prepare(state):
    image = Image.new("L", (8, 8))
    return {"pen": ImageDraw.Draw(image), "pixels": image.load()}

def paint(state):
    state["pen"].rectangle((0, 0, 4, 4), fill=255)
    return {"done": True}

def sample(state):
    return {"n": state["pixels"][1, 1]}

builder = StateGraph(State)
builder.add_node("prepare", prepare)
builder.add_node("paint", paint)
builder.add_node("sample", sample)
builder.add_edge(START, "prepare")
builder.add_edge("prepare", "paint")
builder.add_edge("prepare", "sample")
graph = builder.compile()
