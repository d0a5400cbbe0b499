from typing import Any, TypedDict
from sqlalchemy import create_engine, text
from sqlalchemy.pool import StaticPool
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    saved: bool
    n: int

engine = create_engine("sqlite://", poolclass=StaticPool, connect_args={"check_same_thread": False})
with engine.begin() as setup:
    setup.execute(text("create table notes (body text)"))

def save(state):
    with engine.begin() as conn:
        conn.execute(text("insert into notes values (:b)"), {"b": state["text"]})
    return {"saved": True}

def count(state):
    with engine.connect() as conn:
        return {"n": conn.execute(text("select count(*) from notes")).scalar()}

builder = StateGraph(State)
builder.add_node("save", save)
builder.add_node("count", count)
builder.add_edge(START, "save")
builder.add_edge(START, "count")
graph = builder.compile()
