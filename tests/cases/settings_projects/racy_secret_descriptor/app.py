import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from config import Credentials


class State(TypedDict, total=False):
    text: str
    sources: Annotated[list, operator.add]


def wiki(state):
    return {"sources": ["wiki"]}


def web(state):
    if not Credentials.has_search_token:
        return {}
    return {"sources": ["web"]}


builder = StateGraph(State)
builder.add_node("wiki", wiki)
builder.add_node("web", web)
builder.add_edge(START, "wiki")
builder.add_edge(START, "web")
builder.add_edge("wiki", END)
builder.add_edge("web", END)
graph = builder.compile()
