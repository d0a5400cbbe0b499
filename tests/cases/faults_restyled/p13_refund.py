import sqlite3
from typing import TypedDict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

db = sqlite3.connect(":memory:", check_same_thread=False)
db.execute("CREATE TABLE requests (order_id TEXT PRIMARY KEY)")

class State(TypedDict, total=False):
    order_id: str
    approved: bool

def file_request(order_id):
    db.execute("INSERT OR IGNORE INTO requests VALUES (?)", (order_id,))
    db.commit()

def approval(state: State):
    file_request(state["order_id"])
    answer = interrupt({"approve_refund": state["order_id"]})
    return {"approved": answer == "yes"}

builder = StateGraph(State)
builder.add_node(approval)
builder.add_edge(START, "approval")
graph = builder.compile(checkpointer=InMemorySaver())

if __name__ == "__main__":
    config = {"configurable": {"thread_id": "1"}}
    graph.invoke({"order_id": "o1"}, config)
    assert graph.invoke(Command(resume="yes"), config)["approved"]
    assert db.execute("SELECT count(*) FROM requests").fetchone()[0] == 1
