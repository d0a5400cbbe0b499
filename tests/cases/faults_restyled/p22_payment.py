from typing import Literal, TypedDict
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command

class State(TypedDict, total=False):
    amount: int
    charged: int
    refusal: str

def refuse(amount):
    return None if amount <= 500 else "over limit"

def authorize(state: State) -> Command[Literal["decline", "charge"]]:
    if refuse(state["amount"]):
        return Command(goto="decline")
    return Command(goto="charge")

def charge(state: State):
    return {"charged": state["amount"]}

def decline(state: State):
    return {"refusal": refuse(state["amount"])}

builder = StateGraph(State)
for node in (authorize, charge, decline):
    builder.add_node(node)
builder.add_edge(START, "authorize")
builder.add_edge("charge", END)
builder.add_edge("decline", END)
graph = builder.compile()

if __name__ == "__main__":
    result = graph.invoke({"amount": 900})
    assert result["refusal"] and "charged" not in result
    assert graph.invoke({"amount": 5})["charged"] == 5
