from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import tomllib
from enum import Enum

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

class Channel(Enum):
    ANSWER = "result"
    REMARK = "note"

try:
    with open("models.toml", "rb") as fh:
        MODELS = tomllib.load(fh)
except FileNotFoundError:
    MODELS = {}

def for_channel(channel):
    model = MODELS.get(channel.value, "small")
    return lambda state: {channel.value: str(model)}

answer, remark = [for_channel(c) for c in Channel]

builder = StateGraph(State)
builder.add_node("answer", answer)
builder.add_node("remark", remark)
builder.add_edge(START, "answer")
builder.add_edge(START, "remark")
builder.add_edge("answer", END)
builder.add_edge("remark", END)
graph = builder.compile()
