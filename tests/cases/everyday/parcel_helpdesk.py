import operator
from typing import Annotated

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

STATUSES = {"P1": "out for delivery", "P2": "at the depot"}

class State(MessagesState):
    parcels: list[str]
    looked_up: Annotated[list[str], operator.add]

@tool
def track(parcel: str, tool_call_id: Annotated[str, InjectedToolCallId]) -> Command:
    """Look up where a parcel is."""
    status = STATUSES.get(parcel, "not found")
    return Command(update={
        "looked_up": [parcel],
        "messages": [ToolMessage(content=f"{parcel}: {status}", tool_call_id=tool_call_id)],
    })

def request_tracking(state: State):
    calls = [{"name": "track", "args": {"parcel": p}, "id": f"track_{i}"} for i, p in enumerate(state["parcels"])]
    return {"messages": [AIMessage(content="Checking.", tool_calls=calls)]}

tools = ToolNode([track])

def wrap_up(state: State):
    return {"messages": [AIMessage(content="Checked " + ", ".join(state["looked_up"]))]}

flow = StateGraph(State)
flow.add_node("request_tracking", request_tracking)
flow.add_node("tools", tools)
flow.add_node("wrap_up", wrap_up)
flow.add_edge(START, "request_tracking")
flow.add_edge("request_tracking", "tools")
flow.add_edge("tools", "wrap_up")
flow.add_edge("wrap_up", END)
graph = flow.compile()

INPUT = {"messages": [], "parcels": ["P2", "P1", "P9"]}
