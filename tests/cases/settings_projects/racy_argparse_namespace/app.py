import argparse
import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict, total=False):
    text: str
    rank: str
    steps: Annotated[list, operator.add]


class Options:
    def __init__(self):
        self.explain = False
        self.top_k = 5


options = Options()
parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
parser.add_argument("--explain", action="store_true")
parser.add_argument("--top-k", type=int)
parser.parse_known_args(namespace=options)


def retrieve(state):
    return {"steps": ["retrieved"]}


def rerank(state):
    update = {"rank": "bm25"}
    if options.explain:
        update["steps"] = ["reranked with bm25"]
    return update


builder = StateGraph(State)
builder.add_node("retrieve", retrieve)
builder.add_node("rerank", rerank)
builder.add_edge(START, "retrieve")
builder.add_edge(START, "rerank")
builder.add_edge("retrieve", END)
builder.add_edge("rerank", END)
graph = builder.compile()
