import os
import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict, total=False):
    text: str
    lint: str
    types: str
    log: Annotated[list, operator.add]


class StepBuilder:
    def __init__(self, field):
        self._field = field
        self._logged = False

    def logged(self):
        self._logged = True
        return self

    def when(self, condition, action):
        return action(self) if condition else self

    def build(self):
        field, logged = self._field, self._logged

        def step(state):
            if logged:
                return {field: "ok", "log": [field]}
            return {field: "ok"}

        return step


lint = StepBuilder("lint").logged().build()
typecheck = StepBuilder("types").when("CI" in os.environ, StepBuilder.logged).build()

builder = StateGraph(State)
builder.add_node("lint", lint)
builder.add_node("typecheck", typecheck)
builder.add_edge(START, "lint")
builder.add_edge(START, "typecheck")
builder.add_edge("lint", END)
builder.add_edge("typecheck", END)
graph = builder.compile()
