import json
import operator
import os
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

class State(TypedDict):
    transcript: str
    shards: Annotated[set[str], operator.or_]

class Shard(TypedDict):
    index: int
    text: str

def cut(state: State):
    paragraphs = [p for p in state["transcript"].split("\n\n") if p.strip()]
    return [Send("save_shard", {"index": i, "text": p}) for i, p in enumerate(paragraphs)]

def save_shard(shard: Shard):
    os.makedirs("shards", exist_ok=True)
    path = f"shards/part_{shard['index']}.json"
    with open(path, "w", encoding="utf-8") as handle:
        json.dump({"text": shard["text"], "words": len(shard["text"].split())}, handle)
    return {"shards": {path}}

flow = StateGraph(State)
flow.add_node("save_shard", save_shard)
flow.add_conditional_edges(START, cut, ["save_shard"])
flow.add_edge("save_shard", END)
graph = flow.compile()

INPUT = {"transcript": "Hello all.\n\nFirst item.\n\nHello all."}
