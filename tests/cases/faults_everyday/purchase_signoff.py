from typing import TypedDict
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph
from langgraph.types import Command, interrupt

class State(TypedDict):
    amount: int
    approved: bool

def approver(role):
    def node(state: State):
        return {"approved": interrupt(f"{role}: approve {state['amount']}?") == "yes"}
    return node

def who(state: State):
    targets = []
    if state["amount"] < 1000:
        targets.append("manager")
    else:
        targets.append("director")
    return targets

b = StateGraph(State)
for role in ("manager", "director"):
    b.add_node(role, approver(role))
b.add_conditional_edges(START, who, ["manager", "director"])
graph = b.compile(checkpointer=InMemorySaver())

if __name__ == "__main__":
    for amount in (5, 5000):
        cfg = {"configurable": {"thread_id": str(amount)}}
        assert len(graph.invoke({"amount": amount}, cfg)["__interrupt__"]) == 1
        assert graph.invoke(Command(resume="yes"), cfg)["approved"]
