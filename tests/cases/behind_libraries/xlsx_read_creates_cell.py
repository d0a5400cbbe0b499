from typing import Any, TypedDict
from openpyxl import Workbook
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    total: Any
    n: int

book = Workbook()
sheet = book.active
sheet.append(["name", "total"])

def lookup(state):
    return {"total": sheet["B10"].value}

def size(state):
    return {"n": sheet.max_row}

builder = StateGraph(State)
builder.add_node("lookup", lookup)
builder.add_node("size", size)
builder.add_edge(START, "lookup")
builder.add_edge(START, "size")
graph = builder.compile()
