import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
from dataclasses import dataclass
@dataclass
class Deps:
    search_key: str = ""

class State(TypedDict):
    q: str
    notes: Annotated[list[str], operator.add]

def build(deps: Deps):
    online = bool(deps.search_key)
    def search(state):
        return {"notes": ["hit"]} if online else {}
    def answer(state):
        return {"notes": ["answer"]}
    g = StateGraph(State)
    g.add_node("search", search)
    g.add_node("answer", answer)
    g.add_edge(START, "search")
    g.add_edge(START, "answer")
    g.add_edge(["search", "answer"], END)
    return g.compile()
