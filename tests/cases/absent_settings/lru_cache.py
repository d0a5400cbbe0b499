import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import json
from functools import lru_cache
@lru_cache(maxsize=1)
def load_terms():
    try:
        with open("terms.json") as fh:
            return tuple(json.load(fh))
    except OSError:
        return ()
load_terms()  # warm up

class State(TypedDict):
    q: str
    notes: Annotated[list[str], operator.add]

def glossary(state):
    return {"notes": list(load_terms())}
def plain(state):
    return {"notes": [state["q"]]}

g = StateGraph(State)
g.add_node("glossary", glossary)
g.add_node("plain", plain)
g.add_edge(START, "glossary")
g.add_edge(START, "plain")
g.add_edge(["glossary", "plain"], END)
graph = g.compile()
