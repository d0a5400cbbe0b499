import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

MUTED = {"gossip", "ads"}
for channel in os.getenv("UNMUTE", "").split(","):
    MUTED.discard(channel)

class Feed:
    def __init__(self, name):
        self.name = name

    def __call__(self, state):
        if self.name in MUTED:
            return {}
        return {"log": [self.name]}

news, gossip, ads = Feed("news"), Feed("gossip"), Feed("ads")

builder = StateGraph(State)
builder.add_node("news", news)
builder.add_node("gossip", gossip)
builder.add_node("ads", ads)
builder.add_edge(START, "news")
builder.add_edge(START, "gossip")
builder.add_edge(START, "ads")
builder.add_edge("news", END)
builder.add_edge("gossip", END)
builder.add_edge("ads", END)
graph = builder.compile()
