from typing import Any, TypedDict
from sqlalchemy import create_engine, event, text
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    n: int

engine = create_engine("sqlite://")
QUERIES = []

@event.listens_for(engine, "before_cursor_execute")
def audit(conn, cursor, statement, parameters, context, many):
    QUERIES.append(statement)

def ping(state):
    with engine.connect() as conn:
        conn.execute(text("select 1"))
    return {"done": True}

def usage(state):
    return {"n": len(QUERIES)}

builder = StateGraph(State)
builder.add_node("ping", ping)
builder.add_node("usage", usage)
builder.add_edge(START, "ping")
builder.add_edge(START, "usage")
graph = builder.compile()
