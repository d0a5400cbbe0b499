from typing import TypedDict
from langgraph.graph import END, START, StateGraph
import os

class State(TypedDict, total=False):
    left: int
    right: int

class Batcher:
    def __init__(self, key, size, cache_dir):
        self.key, self.size, self.cache_dir = key, size, cache_dir

    def __call__(self, state):
        batch = []
        for index in range(self.size):
            batch.append(f"{self.cache_dir}/{index}")
        return {self.key: len(batch)}

common = dict(size=int(os.getenv("BATCH", "2")), cache_dir=os.getenv("CACHE_DIR", ".cache"))
documents = Batcher("left", **common)
pictures = Batcher("right", **common)

builder = StateGraph(State)
builder.add_node("documents", documents)
builder.add_node("pictures", pictures)
builder.add_edge(START, "documents")
builder.add_edge(START, "pictures")
builder.add_edge("documents", END)
builder.add_edge("pictures", END)
graph = builder.compile()
