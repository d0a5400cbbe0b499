from typing import TypedDict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

class State(TypedDict, total=False):
    contract: str
    legal_ok: bool
    finance_ok: bool
    signed: bool

def ask(state):
    return interrupt(f"Approve {state['contract']}?") == "yes"

def legal(state: State):
    return {"legal_ok": ask(state)}

def finance(state: State):
    return {"finance_ok": ask(state)}

def sign(state: State):
    return {"signed": state["legal_ok"] and state["finance_ok"]}

builder = StateGraph(State)
for node in (legal, finance, sign):
    builder.add_node(node)
builder.add_edge(START, "legal")
builder.add_edge("legal", "finance")
builder.add_edge(["legal", "finance"], "sign")
graph = builder.compile(checkpointer=InMemorySaver())

if __name__ == "__main__":
    config = {"configurable": {"thread_id": "1"}}
    graph.invoke({"contract": "NDA"}, config)
    assert len(graph.get_state(config).interrupts) == 1
    assert len(graph.invoke(Command(resume="yes"), config)["__interrupt__"]) == 1
    assert graph.invoke(Command(resume="yes"), config)["signed"]
