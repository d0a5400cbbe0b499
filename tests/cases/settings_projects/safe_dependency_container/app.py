import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from container import container


class State(TypedDict, total=False):
    text: str
    orders: Annotated[list, operator.add]
    articles: Annotated[list, operator.add]


builder = StateGraph(State)
builder.add_node("load_orders", container.orders.fetch)
builder.add_node("load_articles", container.articles.fetch)
builder.add_edge(START, "load_orders")
builder.add_edge(START, "load_articles")
builder.add_edge("load_orders", END)
builder.add_edge("load_articles", END)
graph = builder.compile()
