import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
from dataclasses import dataclass

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

@dataclass(frozen=True)
class Settings:
    model: str
    timeout: float
    audit: bool = False

settings = Settings(os.getenv("LLM_MODEL", "small"), float(os.getenv("TIMEOUT", "30")))

def answer(state):
    return {"log": [settings.model]}

def audit(state):
    if settings.audit:
        return {"log": ["audit"]}
    return {"note": str(settings.timeout)}

builder = StateGraph(State)
builder.add_node("answer", answer)
builder.add_node("audit", audit)
builder.add_edge(START, "answer")
builder.add_edge(START, "audit")
builder.add_edge("answer", END)
builder.add_edge("audit", END)
graph = builder.compile()
