from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
def newest(old, new):
    return new
merge = newest if os.getenv("SCORE_POLICY") == "latest" else max
def keep(old, new):
    return merge(old, new)
class State(TypedDict):
    q: str
    score: Annotated[int, keep]
def fast(state):
    return {"score": 1}
def slow(state):
    return {"score": 2}

g = StateGraph(State)
g.add_node("fast", fast)
g.add_node("slow", slow)
g.add_edge(START, "fast")
g.add_edge(START, "slow")
g.add_edge(["fast", "slow"], END)
graph = g.compile()
