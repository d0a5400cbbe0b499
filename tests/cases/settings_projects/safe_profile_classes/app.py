from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from settings import active


def latest(old, new):
    return new


class State(TypedDict, total=False):
    text: str
    shadow_answer: str
    answer: Annotated[str, latest]


def primary(state):
    return {"answer": active.MODEL}


def shadow(state):
    if active.SHADOW_PUBLISHES:
        return {"answer": "candidate"}
    return {"shadow_answer": "candidate"}


builder = StateGraph(State)
builder.add_node("primary", primary)
builder.add_node("shadow", shadow)
builder.add_edge(START, "primary")
builder.add_edge(START, "shadow")
builder.add_edge("primary", END)
builder.add_edge("shadow", END)
graph = builder.compile()
