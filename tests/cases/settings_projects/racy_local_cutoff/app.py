from datetime import datetime
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


def latest(old, new):
    return new


class State(TypedDict, total=False):
    text: str
    ship_on: Annotated[str, latest]


CARRIER_PICKUP = 1700060400  # a sample pickup: Wednesday 15:00 UTC
CLOSING_HOUR, OPENING_HOUR = 22, 4


class Depot:
    def __init__(self, pickup):
        self.same_day = OPENING_HOUR <= pickup.hour < CLOSING_HOUR

    @classmethod
    def for_pickup(cls, timestamp):
        return cls(datetime.fromtimestamp(timestamp))

    def schedule(self, state):
        if self.same_day:
            return {}
        return {"ship_on": "tomorrow"}


def quote(state):
    return {"ship_on": "today"}


builder = StateGraph(State)
builder.add_node("quote", quote)
builder.add_node("depot", Depot.for_pickup(CARRIER_PICKUP).schedule)
builder.add_edge(START, "quote")
builder.add_edge(START, "depot")
builder.add_edge("quote", END)
builder.add_edge("depot", END)
graph = builder.compile()
