import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
from dataclasses import dataclass
@dataclass
class Deps:
    tier: str = "free"
    def has_support(self):
        return self.tier in ("pro", "enterprise")

class State(TypedDict):
    q: str
    notes: Annotated[list[str], operator.add]

def build(deps: Deps = Deps()):
    support = deps.has_support()
    def escalate(state):
        return {"notes": ["escalated"]} if support else {}
    def close(state):
        return {"notes": ["closed"]}
    g = StateGraph(State)
    g.add_node("escalate", escalate)
    g.add_node("close", close)
    g.add_edge(START, "escalate")
    g.add_edge(START, "close")
    g.add_edge(["escalate", "close"], END)
    return g.compile()
