from langchain_core.messages import AIMessage
from langgraph.errors import InvalidUpdateError
from langgraph.graph import START, MessagesState, StateGraph

def canned(text):
    if text.strip() == "/help":
        return AIMessage("Ask me about your order.")
    return None

def assistant(state: MessagesState):
    text = state["messages"][-1].content
    reply = canned(text)
    if reply is not None:
        return [reply]
    return {"messages": [AIMessage("Looking up " + text)]}

builder = StateGraph(MessagesState)
builder.add_node(assistant)
builder.add_edge(START, "assistant")
graph = builder.compile()

if __name__ == "__main__":
    assert len(graph.invoke({"messages": ["order 1"]})["messages"]) == 2
    try:
        graph.invoke({"messages": ["/help"]})
    except InvalidUpdateError:
        pass
    else:
        raise AssertionError
