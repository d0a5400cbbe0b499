import sqlite3
from typing import TypedDict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

db = sqlite3.connect(":memory:", check_same_thread=False)
db.execute("CREATE TABLE requests (order_id TEXT)")

class State(TypedDict):
    order_id: str
    approved: bool

def open_request(order_id):
    db.execute("INSERT INTO requests VALUES (?)", (order_id,))
    db.commit()

def review(state: State):
    open_request(state["order_id"])
    return {"approved": interrupt(f"Refund {state['order_id']}?") == "yes"}

b = StateGraph(State)
b.add_node(review)
b.add_edge(START, "review")
graph = b.compile(checkpointer=InMemorySaver())

if __name__ == "__main__":
    cfg = {"configurable": {"thread_id": "1"}}
    graph.invoke({"order_id": "A"}, cfg)
    graph.invoke(Command(resume="yes"), cfg)
    assert db.execute("SELECT count(*) FROM requests").fetchone()[0] == 2
