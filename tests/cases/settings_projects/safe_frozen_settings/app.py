import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from settings import settings


class State(TypedDict, total=False):
    text: str
    review: str
    trace: Annotated[list, operator.add]


def plan(state):
    return {"trace": [f"planned with {settings.model}"]}


def review(state):
    update = {"review": f"at most {settings.max_tokens} tokens"}
    if settings.trace_all:
        update["trace"] = ["reviewed"]
    return update


builder = StateGraph(State)
builder.add_node("plan", plan)
builder.add_node("review", review)
builder.add_edge(START, "plan")
builder.add_edge(START, "review")
builder.add_edge("plan", END)
builder.add_edge("review", END)
graph = builder.compile()
