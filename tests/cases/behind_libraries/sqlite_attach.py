"""One node archives into an attached database, which the other opens by its own name."""
from typing import TypedDict
import sqlite3
from contextlib import closing

from langgraph.graph import END, START, StateGraph

with closing(sqlite3.connect("archive.db")) as setup:
    setup.execute("CREATE TABLE IF NOT EXISTS tickets (name TEXT)")


class State(TypedDict, total=False):
    ticket: str
    archived: bool
    archive_size: int


def archive(state):
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("ATTACH DATABASE 'archive.db' AS cold")
        db.execute("INSERT INTO cold.tickets VALUES (?)", (state["ticket"],))
        db.commit()
    return {"archived": True}


def count_archive(state):
    with closing(sqlite3.connect("archive.db")) as db:
        return {"archive_size": db.execute("SELECT count(*) FROM tickets").fetchone()[0]}


builder = StateGraph(State)
builder.add_node("archive", archive)
builder.add_node("count_archive", count_archive)
builder.add_edge(START, "archive")
builder.add_edge(START, "count_archive")
builder.add_edge("archive", END)
builder.add_edge("count_archive", END)
graph = builder.compile()

INPUT = {"ticket": "T-9"}
