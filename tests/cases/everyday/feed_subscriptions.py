import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.memory import InMemoryStore
from langgraph.types import Send

class State(TypedDict):
    reader: str
    feeds: list[str]
    saved: Annotated[int, operator.add]
    confirmation: str

def per_feed(state: State):
    unique = dict.fromkeys(feed.strip().lower() for feed in state["feeds"])
    return [Send("subscribe", {"feed": feed, "reader": state["reader"]}) for feed in unique]

async def subscribe(task: dict, runtime: Runtime):
    kind = "podcast" if task["feed"].endswith("/audio") else "text"
    await runtime.store.aput(("subscriptions",), task["feed"], {"reader": task["reader"], "kind": kind})
    return {"saved": 1}

async def confirm(state: State):
    return {"confirmation": "Subscribed to several feeds" if state["saved"] > 1 else "Subscribed"}

flow = StateGraph(State)
flow.add_node("subscribe", subscribe)
flow.add_node("confirm", confirm)
flow.add_conditional_edges(START, per_feed, ["subscribe"])
flow.add_edge("subscribe", "confirm")
flow.add_edge("confirm", END)
graph = flow.compile(store=InMemoryStore())

INPUT = {"reader": "r1", "feeds": ["Science/audio", "science/audio ", "gardening"]}
