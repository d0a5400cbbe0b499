"""A lazily imported parser registers its file type with the standard library."""
from typing import TypedDict
import mimetypes

from langgraph.graph import END, START, StateGraph

FALLBACK = "application/octet-stream"


class State(TypedDict, total=False):
    filename: str
    body: str
    turns: int
    content_type: str


def parse(state):
    from helper_chatlog import count_turns

    return {"turns": count_turns(state["body"])}


def classify(state):
    return {"content_type": mimetypes.guess_type(state["filename"])[0] or FALLBACK}


builder = StateGraph(State)
builder.add_node("parse", parse)
builder.add_node("classify", classify)
builder.add_edge(START, "parse")
builder.add_edge(START, "classify")
builder.add_edge("parse", END)
builder.add_edge("classify", END)
graph = builder.compile()

INPUT = {"filename": "a.chatlog", "body": "hi\nhello"}
