from typing import Any, TypedDict
from langgraph.graph import StateGraph, START
from langchain_core.messages import HumanMessage

class State(TypedDict, total=False):
    text: str
    item: Any
    a: Any
    b: Any

def prepare(state: State):
    return {"item": HumanMessage([{"type": "text", "text": "hi"}])}

def left(state: State):
    item = state["item"]
    item.content_blocks[0]["text"] += "!"
    return {"a": 1}

def right(state: State):
    item = state["item"]
    return {"b": str(item.text)}

builder = StateGraph(State)
builder.add_node("prepare", prepare)
builder.add_edge(START, "prepare")
builder.add_node("left", left)
builder.add_edge('prepare', "left")
builder.add_node("right", right)
builder.add_edge('prepare', "right")
graph = builder.compile()
INPUT = {"text": "hello"}
