"""A reducer copies the outer dict, but unions the inner sets in place."""
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

def merge_grants(old, new):
    merged = dict(old)
    for user, rights in new.items():
        merged[user] = merged.get(user, set())
        merged[user] |= rights
    return merged


class State(TypedDict, total=False):
    grants: Annotated[dict[str, set[str]], merge_grants]
    can_edit: bool


def promote(state):
    return {"grants": {"ada": {"edit"}}}


def has_grants(state):
    return "finish" if state["grants"] else END


def check_access(state):
    return {"can_edit": "edit" in state["grants"]["ada"]}


def finish(state):
    return {}


builder = StateGraph(State)
builder.add_node("promote", promote)
builder.add_node("check_access", check_access)
builder.add_node("finish", finish)
builder.add_edge(START, "promote")
builder.add_edge(START, "check_access")
builder.add_conditional_edges("promote", has_grants, ["finish", END])
builder.add_edge("check_access", "finish")
builder.add_edge("finish", END)
graph = builder.compile()

INPUT = {"grants": {"ada": {"read"}}}
