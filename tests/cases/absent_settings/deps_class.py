from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
class Deps:
    strictness: int = 0

class State(TypedDict):
    q: str
    answer: Annotated[str, lambda old, new: new]

class Pipeline:
    def __init__(self, deps: Deps):
        self.strict = deps.strictness >= 2
    def check(self, state):
        return {"answer": "blocked"} if self.strict else {}
    def draft(self, state):
        return {"answer": "draft"}
    def compile(self):
        g = StateGraph(State)
        g.add_node("check", self.check)
        g.add_node("draft", self.draft)
        g.add_edge(START, "check")
        g.add_edge(START, "draft")
        g.add_edge(["check", "draft"], END)
        return g.compile()
def build(deps: Deps):
    return Pipeline(deps).compile()
