import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
from dataclasses import dataclass, field
@dataclass(frozen=True)
class Settings:
    audit_topic: str = field(default_factory=lambda: os.getenv("AUDIT_TOPIC", ""))
settings = Settings()

class State(TypedDict):
    q: str
    notes: Annotated[list[str], operator.add]

def audit(state):
    if settings.audit_topic:
        return {"notes": ["audited"]}
    return {}
def reply(state):
    return {"notes": ["replied"]}

g = StateGraph(State)
g.add_node("audit", audit)
g.add_node("reply", reply)
g.add_edge(START, "audit")
g.add_edge(START, "reply")
g.add_edge(["audit", "reply"], END)
graph = g.compile()
