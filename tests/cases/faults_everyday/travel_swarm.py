from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

@tool
def get_booking(ref: str) -> str:
    """Look up a booking."""
    return f"{ref}: Lisbon"

@tool
def get_loyalty(ref: str) -> str:
    """Look up the loyalty tier."""
    return "gold"

def model(state: MessagesState):
    return {"messages": [AIMessage("", tool_calls=[
        {"name": "get_booking", "args": {"ref": "B1"}, "id": "c1"},
        {"name": "get_loyalty", "args": {"ref": "B1"}, "id": "c2"},
    ])]}

def handoff(state: MessagesState):
    return Command(goto="hotels", graph=Command.PARENT, update={"messages": state["messages"]})

a = StateGraph(MessagesState)
a.add_sequence([model, ("tools", ToolNode([get_booking, get_loyalty])), handoff])
a.add_edge(START, "model")

def hotels(state: MessagesState):
    return {"messages": [AIMessage(", ".join(m.content for m in state["messages"] if m.type == "tool"))]}

b = StateGraph(MessagesState)
b.add_node("concierge", a.compile(), destinations=("hotels",))
b.add_node(hotels)
b.add_edge(START, "concierge")
graph = b.compile()

if __name__ == "__main__":
    out = graph.invoke({"messages": [HumanMessage("hotel?")]})["messages"]
    assert len(out) == 5 and out[-1].content == "B1: Lisbon, gold"
