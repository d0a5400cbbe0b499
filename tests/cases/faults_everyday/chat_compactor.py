from langchain_core.messages import AIMessage, HumanMessage
from langgraph.graph import END, START, MessagesState, StateGraph

class State(MessagesState):
    summary: str

def reply(state: State):
    return {"messages": [AIMessage("Noted.")]}

def too_long(state: State):
    return "compact" if len(state["messages"]) > 3 else END

def compact(state: State):
    old, recent = state["messages"][:-2], state["messages"][-2:]
    return {"summary": " ".join(m.content for m in old), "messages": recent}

b = StateGraph(State)
b.add_node(reply)
b.add_node(compact)
b.add_edge(START, "reply")
b.add_conditional_edges("reply", too_long, ["compact", END])
graph = b.compile()

if __name__ == "__main__":
    out = graph.invoke({"messages": [HumanMessage(t) for t in "abcd"]})
    assert out["summary"] and len(out["messages"]) == 5
