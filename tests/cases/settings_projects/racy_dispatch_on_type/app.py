import json
import os
from functools import singledispatch
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


def latest(old, new):
    return new


class State(TypedDict, total=False):
    text: str
    reviewer: str
    assignee: Annotated[str, latest]


class Direct:
    def route(self, state):
        return {"reviewer": "on-call"}


class Pooled:
    def route(self, state):
        return {"reviewer": "pool", "assignee": "review-pool"}


@singledispatch
def routing_mixin(reviewers):
    return Direct


@routing_mixin.register(list)
def _(reviewers):
    return Pooled


class Reviewer(routing_mixin(json.loads(os.getenv("REVIEWERS", "null")))):
    def __call__(self, state):
        return self.route(state)


def triage(state):
    return {"assignee": "author"}


builder = StateGraph(State)
builder.add_node("triage", triage)
builder.add_node("review", Reviewer())
builder.add_edge(START, "triage")
builder.add_edge(START, "review")
builder.add_edge("triage", END)
builder.add_edge("review", END)
graph = builder.compile()
