import operator
from typing import Annotated, Literal, TypedDict

from langgraph.graph import END, START, StateGraph

class State(TypedDict):
    kind: Literal["motor", "home", "travel"]
    amount: int
    history: list[int]
    payout: int
    suspicious: bool
    notes: Annotated[list[str], operator.add]

def pick_desk(state: State) -> Literal["motor_desk", "general_desk"]:
    return "motor_desk" if state["kind"] == "motor" else "general_desk"

def motor_desk(state: State):
    return {"payout": max(0, state["amount"] - 250), "notes": ["motor excess applied"]}

def general_desk(state: State):
    return {"payout": max(0, state["amount"] - 100), "notes": ["standard excess applied"]}

def screen_history(state: State):
    return {"suspicious": len(state["history"]) > 3 or state["amount"] in state["history"]}

def settle(state: State):
    return {"notes": ["held for review" if state["suspicious"] else "paid"]}

builder = StateGraph(State)
builder.add_node("motor_desk", motor_desk)
builder.add_node("general_desk", general_desk)
builder.add_node("screen_history", screen_history)
builder.add_node("settle", settle)
builder.add_conditional_edges(START, pick_desk, ["motor_desk", "general_desk"])
builder.add_edge(START, "screen_history")
builder.add_edge("screen_history", "settle")
builder.add_edge("motor_desk", "settle")
builder.add_edge("general_desk", "settle")
builder.add_edge("settle", END)
graph = builder.compile()

INPUT = {"kind": "motor", "amount": 900, "history": [120]}
