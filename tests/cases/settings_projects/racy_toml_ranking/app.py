import tomllib
from pathlib import Path
import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict, total=False):
    text: str
    vector: str
    charges: Annotated[list, operator.add]


def embed_local(state):
    return {"vector": "local"}


def embed_hosted(state):
    return {"vector": "hosted", "charges": ["embedding"]}


def complete(state):
    return {"charges": ["completion"]}


COSTS = tomllib.loads(Path(__file__).with_name("providers.toml").read_text())["cost"]
CANDIDATES = [("local", embed_local), ("hosted", embed_hosted)]
CANDIDATES.sort(key=lambda candidate: COSTS[candidate[0]])
(_, embed), *fallbacks = CANDIDATES

builder = StateGraph(State)
builder.add_node("embed", embed)
builder.add_node("complete", complete)
builder.add_edge(START, "embed")
builder.add_edge(START, "complete")
builder.add_edge("embed", END)
builder.add_edge("complete", END)
graph = builder.compile()
