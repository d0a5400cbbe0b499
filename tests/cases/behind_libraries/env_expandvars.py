"""One node sets an environment variable that the other expands in a path."""
from typing import TypedDict
import os

from langgraph.graph import END, START, StateGraph

EXPORT_PATH = "exports/${SHOP_TENANT}/orders.csv"


class State(TypedDict, total=False):
    tenant: str
    selected: bool
    target: str


def select_tenant(state):
    os.environ.setdefault("SHOP_TENANT", state["tenant"])
    return {"selected": True}


def plan_export(state):
    return {"target": os.path.expandvars(EXPORT_PATH)}


builder = StateGraph(State)
builder.add_node("select_tenant", select_tenant)
builder.add_node("plan_export", plan_export)
builder.add_edge(START, "select_tenant")
builder.add_edge(START, "plan_export")
builder.add_edge("select_tenant", END)
builder.add_edge("plan_export", END)
graph = builder.compile()

INPUT = {"tenant": "acme"}
