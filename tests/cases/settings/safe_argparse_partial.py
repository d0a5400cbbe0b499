from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import argparse
from functools import partial

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

cli = argparse.ArgumentParser()
cli.add_argument("--model", default="small")
cli.add_argument("--limit", type=int, default=20)
args, _ = cli.parse_known_args()

def call(state, *, key, model, limit):
    return {key: model[:limit]}

long_form = partial(call, key="result", model=args.model, limit=args.limit)
short_form = partial(call, key="note", model=args.model, limit=1)

builder = StateGraph(State)
builder.add_node("long_form", long_form)
builder.add_node("short_form", short_form)
builder.add_edge(START, "long_form")
builder.add_edge(START, "short_form")
builder.add_edge("long_form", END)
builder.add_edge("short_form", END)
graph = builder.compile()
