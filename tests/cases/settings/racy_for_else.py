from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

for folder in ("conf", "etc"):
    if os.access(os.path.join(folder, "policy.txt"), os.R_OK):
        target = "result"
        break
else:
    target = "note"

def generate(state):
    return {"result": "text"}

def moderate(state):
    return {target: "moderated"}

builder = StateGraph(State)
builder.add_node("generate", generate)
builder.add_node("moderate", moderate)
builder.add_edge(START, "generate")
builder.add_edge(START, "moderate")
builder.add_edge("generate", END)
builder.add_edge("moderate", END)
graph = builder.compile()
