from typing import Annotated
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage
from langgraph.graph import START, StateGraph, add_messages
from pydantic import BaseModel, Field

class State(BaseModel):
    user: str = "guest"
    messages: Annotated[list[AnyMessage], add_messages, Field(description="Conversation so far")] = []

def greet(state: State):
    return {"messages": [AIMessage(f"Hello {state.user}, you said {state.messages[-1].content}")]}

b = StateGraph(State)
b.add_node(greet)
b.add_edge(START, "greet")
graph = b.compile()

if __name__ == "__main__":
    assert len(graph.invoke({"messages": [HumanMessage("hi")]})["messages"]) == 1
