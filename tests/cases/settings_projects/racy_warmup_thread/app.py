import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


def latest(old, new):
    return new


class State(TypedDict, total=False):
    text: str
    answer: Annotated[str, latest]


def warm(ready):
    Path("answers.cache").read_bytes()
    ready.set()


cache_ready = threading.Event()
with ThreadPoolExecutor(max_workers=1) as pool:
    pool.submit(warm, cache_ready)  # best effort: a cold cache is fine
WARM = cache_ready.is_set()


def compute(state):
    return {"answer": "fresh"}


def lookup(state):
    if WARM:
        return {"answer": "cached"}
    return {}


builder = StateGraph(State)
builder.add_node("compute", compute)
builder.add_node("lookup", lookup)
builder.add_edge(START, "compute")
builder.add_edge(START, "lookup")
builder.add_edge("compute", END)
builder.add_edge("lookup", END)
graph = builder.compile()
