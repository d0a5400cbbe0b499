import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import argparse

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

class Options:
    explain = False

cli = argparse.ArgumentParser()
cli.add_argument("--explain", action="store_true")
cli.parse_known_args(namespace=Options)

def solve(state):
    return {"log": ["solved"]}

def explain(state):
    if not Options.explain:
        return {}
    return {"log": ["because"]}

builder = StateGraph(State)
builder.add_node("solve", solve)
builder.add_node("explain", explain)
builder.add_edge(START, "solve")
builder.add_edge(START, "explain")
builder.add_edge("solve", END)
builder.add_edge("explain", END)
graph = builder.compile()
