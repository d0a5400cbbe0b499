from typing import TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict):
    rating: int


def rate(state: State):
    return {"raiting": 5}


graph = StateGraph(State).add_node(rate).add_edge(START, "rate").compile()
