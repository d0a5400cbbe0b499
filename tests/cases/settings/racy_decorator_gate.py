import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import functools
import os

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

def feature(name):
    def decorate(fn):
        if f"FEATURE_{name.upper()}" in os.environ:
            return fn
        @functools.wraps(fn)
        def disabled(state):
            return {}
        return disabled
    return decorate

@feature("hints")
def hints(state):
    return {"log": ["hint"]}

def grade(state):
    return {"log": ["grade"]}

builder = StateGraph(State)
builder.add_node("hints", hints)
builder.add_node("grade", grade)
builder.add_edge(START, "hints")
builder.add_edge(START, "grade")
builder.add_edge("hints", END)
builder.add_edge("grade", END)
graph = builder.compile()
