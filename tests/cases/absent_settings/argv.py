import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import sys
VERBOSE = "--trace-steps" in sys.argv

class State(TypedDict):
    q: str
    notes: Annotated[list[str], operator.add]

def trace(state):
    return {"notes": ["trace"] if VERBOSE else []}
def work(state):
    return {"notes": ["work"]}

g = StateGraph(State)
for name, fn in (("trace", trace), ("work", work)):
    g.add_node(name, fn)
    g.add_edge(START, name)
    g.add_edge(name, END)
graph = g.compile()
