from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import argparse
parser = argparse.ArgumentParser(allow_abbrev=False)
parser.add_argument("--persona", default=None)
args, _ = parser.parse_known_args()

class State(TypedDict):
    q: str
    answer: Annotated[str, lambda old, new: new]

def override(state):
    if args.persona:
        return {"answer": "in persona"}
    return {}
def default(state):
    return {"answer": "neutral"}

g = StateGraph(State)
g.add_node("override", override)
g.add_node("default", default)
g.add_edge(START, "override")
g.add_edge(START, "default")
g.add_edge(["override", "default"], END)
graph = g.compile()
