from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


def latest(old, new):
    return new


class State(TypedDict, total=False):
    text: str
    zip_code: str
    postcode: str
    address: Annotated[str, latest]


class Layout:
    postal_field = "zip_code"


def rename_zip(layout):
    layout.postal_field = "postcode"


def fold_into_address(layout):
    layout.postal_field = "address"


MIGRATIONS = (rename_zip, fold_into_address)
layout = Layout()
applied = int(Path(__file__).with_name("SCHEMA_VERSION").read_text())
for migration in MIGRATIONS[:applied]:
    migration(layout)


def street(state):
    return {"address": "1 High Street"}


def postal(state):
    return {layout.postal_field: "AB1 2CD"}


builder = StateGraph(State)
builder.add_node("street", street)
builder.add_node("postal", postal)
builder.add_edge(START, "street")
builder.add_edge(START, "postal")
builder.add_edge("street", END)
builder.add_edge("postal", END)
graph = builder.compile()
