import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import platform
import shutil

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

class Check:
    system = platform.system()
    has_linter = shutil.which("acme-lint") is not None
    reports = False

    def __call__(self, state):
        if self.reports:
            return {"log": [f"{self.system}: linter={self.has_linter}"]}
        return {}

class Lint(Check):
    reports = True

class WarmCache(Check):
    pass

lint, warm, idle = Lint(), WarmCache(), Check()

builder = StateGraph(State)
builder.add_node("lint", lint)
builder.add_node("warm", warm)
builder.add_node("idle", idle)
builder.add_edge(START, "lint")
builder.add_edge(START, "warm")
builder.add_edge(START, "idle")
builder.add_edge("lint", END)
builder.add_edge("warm", END)
builder.add_edge("idle", END)
graph = builder.compile()
