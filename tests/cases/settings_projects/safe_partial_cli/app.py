import argparse
from functools import partial
import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict, total=False):
    text: str
    docs: Annotated[list, operator.add]
    tickets: Annotated[list, operator.add]


parser = argparse.ArgumentParser(add_help=False, allow_abbrev=False)
parser.add_argument("--model", default="small")
parser.add_argument("--limit", type=int, default=10)
args, _ = parser.parse_known_args()


def search(state, *, into, model, limit):
    return {into: [f"top {limit} by {model}"]}


search_docs = partial(search, into="docs", model=args.model, limit=args.limit)
search_tickets = partial(search, into="tickets", model=args.model, limit=args.limit)

builder = StateGraph(State)
builder.add_node("search_docs", search_docs)
builder.add_node("search_tickets", search_tickets)
builder.add_edge(START, "search_docs")
builder.add_edge(START, "search_tickets")
builder.add_edge("search_docs", END)
builder.add_edge("search_tickets", END)
graph = builder.compile()
