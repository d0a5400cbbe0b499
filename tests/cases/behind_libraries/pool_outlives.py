import time
from multiprocessing.pool import ThreadPool
from typing import Any, TypedDict
from langgraph.graph import StateGraph, START
class S(TypedDict, total=False):
    q: str
    obj: Any
    data: Any
    x: Any
    y: Any
LOG = []
def bg():
    time.sleep(0.01)
    LOG.append("done")
def prep(s):
    p = ThreadPool(1)
    p.apply_async(bg)
    return {"obj": p}
def work(s):
    time.sleep(0.02)
    return {"x": len(LOG)}
g = StateGraph(S)
g.add_node(prep).add_node(work)
g.add_edge(START, "prep").add_edge("prep", "work")
graph = g.compile()
INPUT = {"q": "one two three"}
