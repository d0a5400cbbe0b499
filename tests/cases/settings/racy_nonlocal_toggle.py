import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import getopt
import sys

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

def make_reporter():
    verbose = False

    def enable():
        nonlocal verbose
        verbose = True

    def node(state):
        return {"log": ["report"]} if verbose else {}
    return node, enable

report, enable_verbose = make_reporter()
ACTIONS = {"-v": enable_verbose}
if sys.argv[1:2] == ["-v"]:
    for flag, _ in getopt.getopt(sys.argv[1:], "v")[0]:
        ACTIONS[flag]()

def work(state):
    return {"log": ["work"]}

builder = StateGraph(State)
builder.add_node("work", work)
builder.add_node("report", report)
builder.add_edge(START, "work")
builder.add_edge(START, "report")
builder.add_edge("work", END)
builder.add_edge("report", END)
graph = builder.compile()
