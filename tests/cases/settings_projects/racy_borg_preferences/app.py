import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from core import Preferences


class State(TypedDict, total=False):
    text: str
    paragraphs: Annotated[list, operator.add]


SIGNATURE = Preferences().signature


def body(state):
    return {"paragraphs": ["Thanks for writing."]}


def footer(state):
    if SIGNATURE:
        return {"paragraphs": [SIGNATURE]}
    return {}


builder = StateGraph(State)
builder.add_node("body", body)
builder.add_node("footer", footer)
builder.add_edge(START, "body")
builder.add_edge(START, "footer")
builder.add_edge("body", END)
builder.add_edge("footer", END)
graph = builder.compile()
