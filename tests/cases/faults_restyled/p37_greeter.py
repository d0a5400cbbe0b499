from langchain_core.messages import AIMessage
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command

def canned(text):
    if text.strip() == "/help":
        return AIMessage("Ask me about your order.")
    return None

def assistant(state: MessagesState):
    text = state["messages"][-1].content
    reply = canned(text)
    if reply is not None:
        return [Command(update={"messages": [reply]})]
    return {"messages": [AIMessage("Looking up " + text)]}

builder = StateGraph(MessagesState)
builder.add_node(assistant)
builder.add_edge(START, "assistant")
graph = builder.compile()

if __name__ == "__main__":
    assert len(graph.invoke({"messages": ["order 1"]})["messages"]) == 2
    assert len(graph.invoke({"messages": ["/help"]})["messages"]) == 2
