from typing import Any, TypedDict
from email.mime.multipart import MIMEMultipart
from email.mime.text import MIMEText
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    n: int
    ready: bool

message = MIMEMultipart()
message.attach(MIMEText("Weekly report"))

def measure(state):
    return {"n": len(f"{message}")}

def headers(state):
    return {"ready": "boundary" in message["Content-Type"]}

builder = StateGraph(State)
builder.add_node("measure", measure)
builder.add_node("headers", headers)
builder.add_edge(START, "measure")
builder.add_edge(START, "headers")
graph = builder.compile()
