from typing import Any, TypedDict
from docx import Document
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    header: Any
    n: int
    inherited: bool

def prepare(state):
    return {"header": Document().sections[0].header}

def read_header(state):
    return {"n": len(state["header"].paragraphs)}

def check_layout(state):
    return {"inherited": state["header"].is_linked_to_previous}

builder = StateGraph(State)
builder.add_node("prepare", prepare)
builder.add_node("read_header", read_header)
builder.add_node("check_layout", check_layout)
builder.add_edge(START, "prepare")
builder.add_edge("prepare", "read_header")
builder.add_edge("prepare", "check_layout")
graph = builder.compile()
