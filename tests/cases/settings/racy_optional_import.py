from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

def spell(state):
    return {"note": "spell checker missing"}

try:
    import acme_spell
except ImportError:
    pass
else:
    def spell(state):
        return {"result": "corrected"}

def compose(state):
    return {"result": "composed"}

builder = StateGraph(State)
builder.add_node("spell", spell)
builder.add_node("compose", compose)
builder.add_edge(START, "spell")
builder.add_edge(START, "compose")
builder.add_edge("spell", END)
builder.add_edge("compose", END)
graph = builder.compile()
