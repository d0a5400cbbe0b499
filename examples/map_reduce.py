"""Count words with one Send for each document.

Sums and unions are the same in any order, so this is confluent for any number of documents. Make `words` a list with
`operator.add`, and the result depends on the order of the Sends.
"""

import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send


class Corpus(TypedDict, total=False):
    documents: list[str]
    total: Annotated[int, operator.add]
    words: Annotated[set[str], operator.or_]
    summary: str


class Document(TypedDict):
    text: str


def fan_out(state: Corpus) -> list[Send]:
    return [Send("count", {"text": text}) for text in state["documents"]]


def count(state: Document) -> Corpus:
    words = state["text"].split()
    return {"total": len(words), "words": set(words)}


def summarise(state: Corpus) -> Corpus:
    return {"summary": f"{state['total']} words, {len(state['words'])} distinct"}


builder = StateGraph(Corpus)
builder.add_node("count", count)
builder.add_node("summarise", summarise)
builder.add_conditional_edges(START, fan_out, ["count"])
builder.add_edge("count", "summarise")
builder.add_edge("summarise", END)
graph = builder.compile()
