from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
class Deps:
    def __init__(self, replicas: int = 1):
        self.replicas = replicas

class State(TypedDict):
    q: str
    answer: Annotated[str, lambda old, new: new]

def build(deps: Deps):
    extra = deps.replicas - 1
    def vote(state):
        if extra > 0:
            return {"answer": "majority"}
        return {}
    def lead(state):
        return {"answer": "leader"}
    g = StateGraph(State)
    g.add_node("vote", vote)
    g.add_node("lead", lead)
    g.add_edge(START, "vote")
    g.add_edge(START, "lead")
    g.add_edge(["vote", "lead"], END)
    return g.compile()
