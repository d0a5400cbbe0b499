from langchain_core.messages import AIMessage, HumanMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode
from langgraph.types import Command

@tool
def get_balance(account: str) -> str:
    """Look up an account balance."""
    return f"{account}: 42 EUR"

@tool
def transfer_to_billing() -> Command:
    """Hand the conversation to billing."""
    return Command(goto="billing", graph=Command.PARENT)

def model(state: MessagesState):
    return {"messages": [AIMessage("", tool_calls=[
        {"name": "get_balance", "args": {"account": "A1"}, "id": "c1"},
        {"name": "transfer_to_billing", "args": {}, "id": "c2"},
    ])]}

a = StateGraph(MessagesState)
a.add_node(model)
a.add_node("tools", ToolNode([get_balance, transfer_to_billing]))
a.add_edge(START, "model")
a.add_edge("model", "tools")

def billing(state: MessagesState):
    facts = [m.content for m in state["messages"] if m.type == "tool"]
    return {"messages": [AIMessage(f"Billing knows: {facts}")]}

b = StateGraph(MessagesState)
b.add_node("front_desk", a.compile(), destinations=("billing",))
b.add_node(billing)
b.add_edge(START, "front_desk")
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"messages": [HumanMessage("bill?")]})["messages"][-1].content == "Billing knows: []"
