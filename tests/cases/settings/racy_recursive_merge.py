import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import json
from pathlib import Path

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

CONFIG = {"search": {"web": {"enabled": False}, "limit": 3}}
WEB = CONFIG["search"]["web"]

def merge(base, extra):
    for key, value in extra.items():
        if isinstance(value, dict):
            merge(base.setdefault(key, {}), value)
        else:
            base[key] = value

for path in Path().glob("config*.json"):
    merge(CONFIG, json.loads(path.read_text()))

def local(state):
    return {"log": ["local"]}

def web(state):
    if WEB["enabled"]:
        return {"log": ["web"]}
    return {}

builder = StateGraph(State)
builder.add_node("local", local)
builder.add_node("web", web)
builder.add_edge(START, "local")
builder.add_edge(START, "web")
builder.add_edge("local", END)
builder.add_edge("web", END)
graph = builder.compile()
