import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import enum
import glob
import os
from functools import reduce

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

class Cap(enum.Flag):
    CHAT = 1
    CITE = 2

CAPS = reduce(operator.or_, [Cap[os.path.basename(p).upper()] for p in glob.glob("caps.d/*")], Cap.CHAT)

def chat(state):
    return {"log": ["chat"]}

def cite(state):
    return {"log": ["[1]"]} if Cap.CITE in CAPS else {}

builder = StateGraph(State)
builder.add_node("chat", chat)
builder.add_node("cite", cite)
builder.add_edge(START, "chat")
builder.add_edge(START, "cite")
builder.add_edge("chat", END)
builder.add_edge("cite", END)
graph = builder.compile()
