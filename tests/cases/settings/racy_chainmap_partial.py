from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
from collections import ChainMap
from functools import partial

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

overrides = {}
options = ChainMap(overrides, {"answer_key": "result", "summary_key": "note"})
overrides.update((k[4:].lower(), v) for k, v in os.environ.items() if k.startswith("BOT_"))

def emit(key, text, state):
    return {key: text}

answer = partial(emit, "result", "long")
summary = partial(emit, options["summary_key"], "short")

builder = StateGraph(State)
builder.add_node("answer", answer)
builder.add_node("summary", summary)
builder.add_edge(START, "answer")
builder.add_edge(START, "summary")
builder.add_edge("answer", END)
builder.add_edge("summary", END)
graph = builder.compile()
