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
def fetch():
    time.sleep(0.01)
    return 1
def work(s):
    with ThreadPool(1) as p:
        r = p.apply_async(fetch)
        time.sleep(0.02)
        return {"x": r.ready()}
g = StateGraph(S)
g.add_node(work)
g.add_edge(START, "work")
graph = g.compile()
INPUT = {"q": "one two three"}
