import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import contextlib
import tomllib

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

class Config:
    sign = False
    width = 80

with contextlib.suppress(FileNotFoundError, KeyError), open("pyproject.toml", "rb") as fh:
    for option, value in tomllib.load(fh)["tool"]["bot"].items():
        setattr(Config, option, value)

def body(state):
    return {"log": ["body"]}

def footer(state):
    return {"log": ["-- bot"]} if Config.sign else {}

builder = StateGraph(State)
builder.add_node("body", body)
builder.add_node("footer", footer)
builder.add_edge(START, "body")
builder.add_edge(START, "footer")
builder.add_edge("body", END)
builder.add_edge("footer", END)
graph = builder.compile()
