import operator
import textwrap
from typing import Annotated, Optional, TypedDict

from langgraph.graph import END, START, StateGraph

class State(TypedDict):
    message: str
    urgent: bool
    phone: Optional[str]
    receipt: Annotated[str, operator.add]

def choose_channels(state: State) -> list[str]:
    channels = ["by_email"]
    if state["urgent"] and state.get("phone"):
        channels.append("by_text")
    return channels

def compose(state: State):
    return {"message": textwrap.shorten(state["message"], width=120)}

def by_email(state: State):
    return {"receipt": "email queued. "}

def by_text(state: State):
    return {"receipt": f"text queued for {state['phone']}. "}

flow = StateGraph(State)
flow.add_node("compose", compose)
flow.add_node("by_email", by_email)
flow.add_node("by_text", by_text)
flow.add_edge(START, "compose")
flow.add_conditional_edges("compose", choose_channels, ["by_email", "by_text"])
flow.add_edge("by_email", END)
flow.add_edge("by_text", END)
graph = flow.compile()

INPUT = {"message": "Boiler pressure low", "urgent": True, "phone": "555-0100"}
