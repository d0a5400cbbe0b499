from typing import Annotated
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import InjectedState, ToolNode, tools_condition
from langgraph.types import Command

@tool
def opening_hours() -> str:
    """Look up the opening hours."""
    return "9 to 5"

@tool
def transfer_to_billing(call_id: Annotated[str, InjectedToolCallId], state: Annotated[dict, InjectedState]):
    """Hand the conversation to billing."""
    note = ToolMessage("Transferred", tool_call_id=call_id)
    return Command(goto="billing", graph=Command.PARENT, update={"messages": state["messages"] + [note]})

def agent(state: MessagesState):
    hours = {"name": "opening_hours", "args": {}, "id": "hours"}
    transfer = {"name": "transfer_to_billing", "args": {}, "id": "transfer"}
    return {"messages": [AIMessage("", tool_calls=[hours, transfer])]}

desk = StateGraph(MessagesState)
desk.add_node(agent)
desk.add_node("tools", ToolNode([opening_hours, transfer_to_billing]))
desk.add_edge(START, "agent")
desk.add_conditional_edges("agent", tools_condition)
desk.add_edge("tools", "agent")

def billing(state: MessagesState):
    return {"messages": [AIMessage("Billing here.")]}

builder = StateGraph(MessagesState)
builder.add_node("desk", desk.compile(), destinations=("billing",))
builder.add_node(billing)
builder.add_edge(START, "desk")
graph = builder.compile()

if __name__ == "__main__":
    texts = [m.content for m in graph.invoke({"messages": ["hours, and my bill"]})["messages"]]
    assert "Billing here." in texts and "9 to 5" not in texts
