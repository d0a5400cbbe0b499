import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
from dataclasses import dataclass, field

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

@dataclass(frozen=True)
class Settings:
    stage: str = field(default_factory=lambda: os.environ.get("APP_STAGE", "dev"))

    @property
    def audited(self):
        return self.stage in ("staging", "prod")

settings = Settings()

def answer(state):
    return {"log": ["answer"]}

def audit(state):
    return {"log": ["audit"]} if settings.audited else {}

builder = StateGraph(State)
builder.add_node("answer", answer)
builder.add_node("audit", audit)
builder.add_edge(START, "answer")
builder.add_edge(START, "audit")
builder.add_edge("answer", END)
builder.add_edge("audit", END)
graph = builder.compile()
