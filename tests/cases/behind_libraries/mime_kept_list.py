from typing import Any, TypedDict
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    n: int

ATTACHMENTS = []

def compose(state):
    message = MIMEMultipart()
    message.set_payload(ATTACHMENTS)
    message.attach(MIMEText(state["text"]))
    return {"done": True}

def count(state):
    return {"n": len(ATTACHMENTS)}

builder = StateGraph(State)
builder.add_node("compose", compose)
builder.add_node("count", count)
builder.add_edge(START, "compose")
builder.add_edge(START, "count")
graph = builder.compile()
