import operator
from dataclasses import dataclass, field
from functools import partial
from typing import Annotated

from langgraph.graph import START, StateGraph

@dataclass
class State:
    changed_files: list[str]
    coverage: int
    blocked: Annotated[bool, operator.or_] = False
    reasons: Annotated[set[str], operator.or_] = field(default_factory=set)
    comment: str = ""

def gate(reason: str, fails, state: State):
    if fails(state):
        return {"blocked": True, "reasons": {reason}}
    return {"blocked": False}

GATES = {
    "migration": lambda s: any(name.endswith(".sql") for name in s.changed_files),
    "coverage": lambda s: s.coverage < 80,
    "size": lambda s: len(s.changed_files) > 40,
}

def report(state: State):
    return {"comment": "Blocked: " + ", ".join(sorted(state.reasons)) if state.blocked else "Ready"}

builder = StateGraph(State)
builder.add_node("report", report)
for label, rule in GATES.items():
    builder.add_node(f"check_{label}", partial(gate, label, rule))
    builder.add_edge(START, f"check_{label}")
    builder.add_edge(f"check_{label}", "report")
graph = builder.compile()

INPUT = {"changed_files": ["001.sql", "app.py"], "coverage": 71}
