from typing import TypedDict
from langgraph.graph import END, START, StateGraph
import os
class NullCache:
    def put(self, k, v): pass
    def get(self, k): return "miss"
class MemoryCache:
    def __init__(self): self.data = {}
    def put(self, k, v): self.data[k] = v
    def get(self, k): return self.data.get(k, "miss")
BACKENDS = {"none": NullCache, "memory": MemoryCache}
cache = BACKENDS[os.getenv("CACHE_KIND", "none")]()

class State(TypedDict):
    q: str
    left: str
    right: str

def writer(state):
    cache.put("last", state["q"])
    return {"left": "saved"}
def reader(state):
    return {"right": cache.get("last")}

g = StateGraph(State)
g.add_node("writer", writer)
g.add_node("reader", reader)
g.add_edge(START, "writer")
g.add_edge(START, "reader")
g.add_edge(["writer", "reader"], END)
graph = g.compile()
