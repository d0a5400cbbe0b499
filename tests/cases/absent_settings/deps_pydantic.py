import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel
class Deps(BaseModel):
    sources: list[str] = []

class State(TypedDict):
    q: str
    notes: Annotated[list[str], operator.add]

def build(deps: Deps):
    names = [s.lower() for s in deps.sources]
    def fetch(state):
        return {"notes": list(names)}
    def intro(state):
        return {"notes": ["intro"]}
    g = StateGraph(State)
    g.add_node("fetch", fetch)
    g.add_node("intro", intro)
    g.add_edge(START, "fetch")
    g.add_edge(START, "intro")
    g.add_edge(["fetch", "intro"], END)
    return g.compile()
