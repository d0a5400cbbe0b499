import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
import threading

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

index_ready = threading.Event()

def warm_up():
    if os.path.isdir("index"):
        index_ready.set()

loader = threading.Thread(target=warm_up)
loader.start()
loader.join()
SEMANTIC = index_ready.is_set()

def keyword(state):
    return {"log": ["keyword"]}

def semantic(state):
    return {"log": ["semantic"]} if SEMANTIC else {}

builder = StateGraph(State)
builder.add_node("keyword", keyword)
builder.add_node("semantic", semantic)
builder.add_edge(START, "keyword")
builder.add_edge(START, "semantic")
builder.add_edge("keyword", END)
builder.add_edge("semantic", END)
graph = builder.compile()
