from typing import TypedDict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

class State(TypedDict):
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

b = StateGraph(State)
for fn in (legal, finance, sign):
    b.add_node(fn)
b.add_edge(START, "legal")
b.add_edge(START, "finance")
b.add_edge(["legal", "finance"], "sign")
graph = b.compile(checkpointer=InMemorySaver())

if __name__ == "__main__":
    cfg = {"configurable": {"thread_id": "1"}}
    graph.invoke({"contract": "NDA"}, cfg)
    assert len(graph.get_state(cfg).interrupts) == 2
    try:
        graph.invoke(Command(resume="yes"), cfg)
    except RuntimeError:
        pass
    else:
        raise AssertionError
