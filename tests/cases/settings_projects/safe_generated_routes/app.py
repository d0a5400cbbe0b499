import os
from collections import namedtuple
from datetime import date
import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict, total=False):
    text: str
    flights: Annotated[list, operator.add]
    hotels: Annotated[list, operator.add]
    cars: Annotated[list, operator.add]


Route = namedtuple("Route", "name key region")
CURRENCY = os.getenv("CURRENCY", "EUR")
STARTED = date.today().isoformat()


def routes(*keys):
    for key in keys:
        yield Route(f"find_{key}", key, os.getenv(f"{key.upper()}_REGION", "eu"))


def finder(route):
    def find(state):
        return {route.key: [f"{route.region} prices in {CURRENCY} as of {STARTED}"]}

    return find


def create_graph():
    builder = StateGraph(State)
    for route in routes("flights", "hotels", "cars"):
        builder.add_node(route.name, finder(route))
        builder.add_edge(START, route.name)
        builder.add_edge(route.name, END)
    return builder.compile()


graph = create_graph()
