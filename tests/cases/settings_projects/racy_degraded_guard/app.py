import json
from pathlib import Path
import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from health import Component


class State(TypedDict, total=False):
    text: str
    terms: str
    warnings: Annotated[list, operator.add]


glossary = Component("glossary")
TERMS = {}
with glossary:
    TERMS = json.loads(Path(__file__).with_name("glossary.json").read_text())


def spelling(state):
    return {"warnings": ["spelling is checked in English only"]}


def terminology(state):
    if not glossary.healthy:
        return {"warnings": ["glossary unavailable"]}
    return {"terms": "checked"}


builder = StateGraph(State)
builder.add_node("spelling", spelling)
builder.add_node("terminology", terminology)
builder.add_edge(START, "spelling")
builder.add_edge(START, "terminology")
builder.add_edge("spelling", END)
builder.add_edge("terminology", END)
graph = builder.compile()
