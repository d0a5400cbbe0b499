"""A lazily imported plugin registers itself."""
from typing import TypedDict
from helper_formats import EXPORTERS

from langgraph.graph import END, START, StateGraph

MENU_SIZE = 5


class State(TypedDict, total=False):
    title: str
    page: str
    formats: list[str]


def render(state):
    from helper_markdown import to_markdown

    return {"page": to_markdown(state["title"])}


def list_formats(state):
    return {"formats": sorted(EXPORTERS)[:MENU_SIZE]}


builder = StateGraph(State)
builder.add_node("render", render)
builder.add_node("list_formats", list_formats)
builder.add_edge(START, "render")
builder.add_edge(START, "list_formats")
builder.add_edge("render", END)
builder.add_edge("list_formats", END)
graph = builder.compile()

INPUT = {"title": "Report"}
