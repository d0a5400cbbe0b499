from typing import Any, TypedDict
import os
from sqlalchemy import create_engine, text
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    installed: bool

engine = create_engine("sqlite:///app.db")

def migrate(state):
    with engine.begin() as conn:
        conn.execute(text("create table if not exists notes (body text)"))
    return {"done": True}

def health(state):
    return {"installed": os.path.exists("app.db")}

builder = StateGraph(State)
builder.add_node("migrate", migrate)
builder.add_node("health", health)
builder.add_edge(START, "migrate")
builder.add_edge(START, "health")
graph = builder.compile()
