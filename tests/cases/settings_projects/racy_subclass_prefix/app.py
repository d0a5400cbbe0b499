from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from agents import CriticAgent, WriterAgent


def latest(old, new):
    return new


class State(TypedDict, total=False):
    text: str
    draft: str
    critique: str
    status: Annotated[str, latest]


builder = StateGraph(State)
builder.add_node("writer", WriterAgent().run)
builder.add_node("critic", CriticAgent().run)
builder.add_edge(START, "writer")
builder.add_edge(START, "critic")
builder.add_edge("writer", END)
builder.add_edge("critic", END)
graph = builder.compile()
