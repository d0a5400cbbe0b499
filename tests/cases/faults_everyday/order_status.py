from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph

ORDERS = {"A1": "shipped"}

def apology(order_id):
    return f"Sorry, I cannot find {order_id}."

def lookup(state: MessagesState):
    order_id = state["messages"][-1].content.strip()
    if order_id not in ORDERS:
        return apology(order_id)
    return {"messages": [AIMessage(f"{order_id} is {ORDERS[order_id]}")]}

b = StateGraph(MessagesState)
b.add_node(lookup)
b.add_edge(START, "lookup")
graph = b.compile()

if __name__ == "__main__":
    from langgraph.errors import InvalidUpdateError
    assert len(graph.invoke({"messages": [HumanMessage("A1")]})["messages"]) == 2
    try:
        graph.invoke({"messages": [HumanMessage("Z9")]})
    except InvalidUpdateError:
        pass
    else:
        raise AssertionError
