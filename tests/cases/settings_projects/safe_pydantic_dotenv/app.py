import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from config import settings


class State(TypedDict, total=False):
    text: str
    dense: Annotated[list, operator.add]
    sparse: Annotated[list, operator.add]


def vector_search(state):
    return {settings.dense_key: [settings.model]}


def keyword_search(state):
    return {settings.sparse_key: [settings.top_k]}


builder = StateGraph(State)
builder.add_node("vector_search", vector_search)
builder.add_node("keyword_search", keyword_search)
builder.add_edge(START, "vector_search")
builder.add_edge(START, "keyword_search")
builder.add_edge("vector_search", END)
builder.add_edge("keyword_search", END)
graph = builder.compile()
