from typing import Annotated, TypedDict
from langgraph.graph import StateGraph

def merge_queue(old, new):
    return old + new

class State(TypedDict):
    users: list[str]
    outbox: Annotated[list[str], merge_queue]
    digest: str

def enqueue(state: State):
    return {"outbox": [f"Hello {u}" for u in state["users"]]}

def flush(state: State):
    return {"digest": "; ".join(state["outbox"]), "outbox": []}

builder = StateGraph(State)
builder.add_sequence([enqueue, flush])
builder.set_entry_point("enqueue")
builder.set_finish_point("flush")
graph = builder.compile()

if __name__ == "__main__":
    assert graph.invoke({"users": ["Al"]})["outbox"] == ["Hello Al"]
