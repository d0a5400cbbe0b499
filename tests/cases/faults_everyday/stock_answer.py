from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import START, MessagesState, StateGraph

STOCK = {"lamp": 3}

def as_node(fn):
    def node(state: MessagesState):
        message = fn(state)
        if message is None:
            return None
        return {"messages": [message]}
    return node

@as_node
def check_stock(state):
    item = state["messages"][-1].content.strip()
    if not item:
        return None
    return AIMessage(f"{STOCK.get(item, 0)} in stock")

b = StateGraph(MessagesState)
b.add_node("check_stock", check_stock)
b.add_edge(START, "check_stock")
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"messages": [HumanMessage("lamp")]})["messages"][-1].content == "3 in stock"
    assert len(graph.invoke({"messages": [HumanMessage("")]})["messages"]) == 1
