from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

import os
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.vectorstores import InMemoryVectorStore

def left(s):
    index = InMemoryVectorStore(DeterministicFakeEmbedding(size=3))
    index.add_texts([s["text"]], ids=["doc"])
    index.dump("index.json")
    return {"a": "indexed"}

def right(s):
    return {"b": os.path.exists("index.json")}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
