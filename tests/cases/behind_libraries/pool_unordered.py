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
def one(w):
    time.sleep(0.01)
    return w.upper()
def work(s):
    with ThreadPool(2) as p:
        return {"x": list(p.imap_unordered(one, ["u", "v"]))}
g = StateGraph(S)
g.add_node(work)
g.add_edge(START, "work")
graph = g.compile()
INPUT = {"q": "one two three"}
