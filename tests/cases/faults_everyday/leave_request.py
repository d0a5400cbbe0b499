import sqlite3
from typing import TypedDict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

db = sqlite3.connect(":memory:", check_same_thread=False)
db.execute("CREATE TABLE leave (employee TEXT)")

class State(TypedDict):
    employee: str
    approved: bool

def days_taken(employee):
    return db.execute("SELECT count(*) FROM leave WHERE employee = ?", (employee,)).fetchone()[0]

def review(state: State):
    prompt = []
    prompt.append(f"{state['employee']} has taken {days_taken(state['employee'])} days.")
    approved = interrupt(" ".join(prompt)) == "yes"
    if approved:
        db.execute("INSERT INTO leave VALUES (?)", (state["employee"],))
        db.commit()
    return {"approved": approved}

b = StateGraph(State)
b.add_node(review)
b.add_edge(START, "review")
graph = b.compile(checkpointer=InMemorySaver())

if __name__ == "__main__":
    cfg = {"configurable": {"thread_id": "1"}}
    graph.invoke({"employee": "Ann"}, cfg)
    graph.invoke(Command(resume="yes"), cfg)
    assert days_taken("Ann") == 1
