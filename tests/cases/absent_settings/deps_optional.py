from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
from dataclasses import dataclass
@dataclass
class Deps:
    memory_window: int = 0

class State(TypedDict):
    q: str
    answer: Annotated[str, lambda old, new: new]

def build(deps: Deps | None = None):
    deps = deps or Deps()
    options = {"recall": deps.memory_window > 0}
    def recall(state):
        return {"answer": "remembered"} if options["recall"] else {}
    def fresh(state):
        return {"answer": "fresh"}
    g = StateGraph(State)
    g.add_node("recall", recall)
    g.add_node("fresh", fresh)
    g.add_edge(START, "recall")
    g.add_edge(START, "fresh")
    g.add_edge(["recall", "fresh"], END)
    return g.compile()
