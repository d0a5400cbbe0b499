import re
import threading
from collections import deque

from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

FREE_SEATS = deque(["12A", "12B", "14C"])
_lock = threading.Lock()

@tool
def assign_seat(passenger: str) -> str:
    """Give the passenger the next free seat."""
    with _lock:
        seat = FREE_SEATS.popleft() if FREE_SEATS else "standby"
    return f"{passenger}: {seat}"

def agent(state: MessagesState):
    last = state["messages"][-1]
    if isinstance(last, ToolMessage):
        return {"messages": [AIMessage(content="You are checked in.")]}
    names = re.findall(r"[A-Z][a-z]+", str(last.content))
    calls = [{"name": "assign_seat", "args": {"passenger": n}, "id": f"call_{i}"} for i, n in enumerate(names)]
    return {"messages": [AIMessage(content="", tool_calls=calls)]}

builder = StateGraph(MessagesState)
builder.add_node("agent", agent)
builder.add_node("tools", ToolNode([assign_seat]))
builder.add_edge(START, "agent")
builder.add_conditional_edges("agent", tools_condition)
builder.add_edge("tools", "agent")
graph = builder.compile()

INPUT = {"messages": [{"role": "user", "content": "check in Ada and Grace"}]}
