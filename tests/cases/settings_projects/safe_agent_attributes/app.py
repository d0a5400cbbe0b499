from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from agents import Summariser, Tagger


def latest(old, new):
    return new


class State(TypedDict, total=False):
    text: str
    summary: Annotated[str, latest]
    tags: Annotated[str, latest]


builder = StateGraph(State)
builder.add_node("summarise", Summariser())
builder.add_node("tag", Tagger())
builder.add_edge(START, "summarise")
builder.add_edge(START, "tag")
builder.add_edge("summarise", END)
builder.add_edge("tag", END)
graph = builder.compile()
