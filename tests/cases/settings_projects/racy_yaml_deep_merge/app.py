from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from settings import LEGAL


def latest(old, new):
    return new


class State(TypedDict, total=False):
    text: str
    opinion: str
    decision: Annotated[str, latest]


def sales(state):
    return {"decision": "approve"}


def legal(state):
    if LEGAL["can_veto"]:
        return {"opinion": "risky", "decision": "reject"}
    return {"opinion": "risky"}


builder = StateGraph(State)
builder.add_node("sales", sales)
builder.add_node("legal", legal)
builder.add_edge(START, "sales")
builder.add_edge(START, "legal")
builder.add_edge("sales", END)
builder.add_edge("legal", END)
graph = builder.compile()
