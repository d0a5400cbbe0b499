import re
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

def merge(left: dict, right: dict) -> dict:
    return {**left, **right}

class Row(TypedDict):
    email: str
    name: str

class State(TypedDict):
    rows: list[Row]
    contacts: Annotated[dict[str, str], merge]

def split_rows(state: State):
    return [Send("clean_row", row) for row in state["rows"] if "@" in row["email"]]

def clean_row(row: Row):
    name = re.sub(r"\s+", " ", row["name"]).strip().title()
    return {"contacts": {row["email"].strip().lower(): name}}

workflow = StateGraph(State)
workflow.add_node("clean_row", clean_row)
workflow.add_conditional_edges(START, split_rows, ["clean_row"])
workflow.add_edge("clean_row", END)
graph = workflow.compile()

INPUT = {"rows": [{"email": "Jo@x.example", "name": "jo  march"}, {"email": "jo@x.example", "name": "josephine march"}]}
