from typing import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    method: str
    payment: str
    receipt: str

def card(state: State):
    return {"payment": "card-1"}

def wallet(state: State):
    return {"payment": "wallet-1"}

def receipt(state: State):
    return {"receipt": "Paid by " + state["payment"]}

b = StateGraph(State)
for fn in (card, wallet, receipt):
    b.add_node(fn)
b.add_conditional_edges(START, lambda s: "card" if s["method"] == "card" else "wallet", ["card", "wallet"])
b.add_edge(["card", "wallet"], "receipt")
graph = b.compile()

if __name__ == "__main__":
    for method in ("card", "wallet"):
        assert "receipt" not in graph.invoke({"method": method})
