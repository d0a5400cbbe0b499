from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import platform
from enum import Enum

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

class Slot(Enum):
    RESULT = "result"
    NOTE = "note"

SLOT = {"Darwin": Slot.RESULT}.get(platform.system(), Slot.NOTE)

def portable(state):
    return {Slot.RESULT.value: "portable"}

def native(state):
    return {SLOT.value: "native"}

builder = StateGraph(State)
builder.add_node("portable", portable)
builder.add_node("native", native)
builder.add_edge(START, "portable")
builder.add_edge(START, "native")
builder.add_edge("portable", END)
builder.add_edge("native", END)
graph = builder.compile()
