import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from container import services


class State(TypedDict, total=False):
    text: str
    replies: Annotated[list, operator.add]


def answer(state):
    return {"replies": ["Your order has shipped."]}


def notices(state):
    if services.banner is None:
        return {}
    return {"replies": [services.banner]}


builder = StateGraph(State)
builder.add_node("answer", answer)
builder.add_node("notices", notices)
builder.add_edge(START, "answer")
builder.add_edge(START, "notices")
builder.add_edge("answer", END)
builder.add_edge("notices", END)
graph = builder.compile()
