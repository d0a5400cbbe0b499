from pathlib import Path

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode

NOTES = Path("notes.txt")

@tool
def save_note(text: str) -> str:
    """Replace the saved note."""
    NOTES.write_text(text)
    return "saved"

@tool
def read_note() -> str:
    """Return the saved note."""
    return NOTES.read_text() if NOTES.exists() else "(empty)"

def planner(state: MessagesState):
    calls = [
        {"name": "save_note", "args": {"text": str(state["messages"][-1].content)}, "id": "t1"},
        {"name": "read_note", "args": {}, "id": "t2"},
    ]
    return {"messages": [AIMessage(content="", tool_calls=calls)]}

tools = ToolNode([save_note, read_note])

def reply(state: MessagesState):
    return {"messages": [AIMessage(content=f"Your note: {state['messages'][-1].content}")]}

builder = StateGraph(MessagesState)
builder.add_node("planner", planner)
builder.add_node("tools", tools)
builder.add_node("reply", reply)
builder.add_edge(START, "planner")
builder.add_edge("planner", "tools")
builder.add_edge("tools", "reply")
builder.add_edge("reply", END)
graph = builder.compile()

INPUT = {"messages": [{"role": "user", "content": "Buy stamps"}]}
