import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

import lanes
import metrics


class State(TypedDict, total=False):
    text: str
    left: Annotated[list, operator.add]
    right: Annotated[list, operator.add]


def widget(title):
    lane = lanes.claim()
    return lambda state: {lane: [title]}


weather = widget("weather")
metrics.install()
agenda = widget("agenda")

builder = StateGraph(State)
builder.add_node("weather", weather)
builder.add_node("agenda", agenda)
builder.add_edge(START, "weather")
builder.add_edge(START, "agenda")
builder.add_edge("weather", END)
builder.add_edge("agenda", END)
graph = builder.compile()
