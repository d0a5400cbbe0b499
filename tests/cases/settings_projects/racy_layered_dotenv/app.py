from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from config import TRANSLATION_FIELD


def latest(old, new):
    return new


class State(TypedDict, total=False):
    text: str
    translation: str
    answer: Annotated[str, latest]


def respond(state):
    return {"answer": "Hello"}


def translate(state):
    return {TRANSLATION_FIELD: "Bonjour"}


builder = StateGraph(State)
builder.add_node("respond", respond)
builder.add_node("translate", translate)
builder.add_edge(START, "respond")
builder.add_edge(START, "translate")
builder.add_edge("respond", END)
builder.add_edge("translate", END)
graph = builder.compile()
