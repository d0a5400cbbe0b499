import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import time

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

class Rollout:
    def __init__(self, starts):
        self.phase = "waiting"
        if time.time() >= starts:
            self.phase = "live"

notice = Rollout(starts=2_208_988_800)

def reply(state):
    return {"log": ["reply"]}

def banner(state):
    if notice.phase == "live":
        return {"log": ["this API is retired"]}
    return {}

builder = StateGraph(State)
builder.add_node("reply", reply)
builder.add_node("banner", banner)
builder.add_edge(START, "reply")
builder.add_edge(START, "banner")
builder.add_edge("reply", END)
builder.add_edge("banner", END)
graph = builder.compile()
