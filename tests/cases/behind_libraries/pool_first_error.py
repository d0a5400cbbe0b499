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
def check(w):
    time.sleep(0.01)
    raise ValueError(w)
def work(s):
    try:
        with ThreadPool(2) as p:
            p.map(check, ["u", "v"])
    except ValueError as e:
        return {"x": str(e)}
    return {"x": "ok"}
g = StateGraph(S)
g.add_node(work)
g.add_edge(START, "work")
graph = g.compile()
INPUT = {"q": "one two three"}
