import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from config import CONFIG


class State(TypedDict, total=False):
    text: str
    news: Annotated[list, operator.add]
    filings: Annotated[list, operator.add]


def news(state):
    return {CONFIG["news"]["key"]: [CONFIG["news"]["source"]]}


def filings(state):
    section = CONFIG["filings"]
    return {section["key"]: [section["source"]]}


builder = StateGraph(State)
builder.add_node("news", news)
builder.add_node("filings", filings)
builder.add_edge(START, "news")
builder.add_edge(START, "filings")
builder.add_edge("news", END)
builder.add_edge("filings", END)
graph = builder.compile()
