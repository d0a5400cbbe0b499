from typing import Any, TypedDict
from openpyxl import Workbook
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    sheet: Any
    header: list
    done: bool
    names: list

def prepare(state):
    sheet = Workbook().active
    return {"sheet": sheet, "header": list(sheet["A1:B1"][0])}

def fill(state):
    state["sheet"].cell(row=1, column=1, value=state["text"])
    return {"done": True}

def describe(state):
    return {"names": [cell.value for cell in state["header"]]}

builder = StateGraph(State)
builder.add_node("prepare", prepare)
builder.add_node("fill", fill)
builder.add_node("describe", describe)
builder.add_edge(START, "prepare")
builder.add_edge("prepare", "fill")
builder.add_edge("prepare", "describe")
graph = builder.compile()
