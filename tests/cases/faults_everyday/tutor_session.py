from typing import Annotated
from langchain_core.messages import AIMessage, AnyMessage, HumanMessage, RemoveMessage
from langgraph.graph import START, StateGraph, add_messages
from pydantic import BaseModel, Field

History = Annotated[list[AnyMessage], Field(description="Lesson transcript"), add_messages]

class State(BaseModel):
    messages: History = []
    keep: int = 2

def teach(state: State):
    return {"messages": [AIMessage(f"Hint number {len(state.messages)}")]}

def prune(state: State):
    return {"messages": [RemoveMessage(id=m.id) for m in state.messages[:-state.keep]]}

b = StateGraph(State)
b.add_sequence([teach, prune])
b.add_edge(START, "teach")
graph = b.compile()

if __name__ == "__main__":
    out = graph.invoke({"messages": [HumanMessage(t) for t in "abc"]})
    assert [m.content for m in out["messages"]] == ["c", "Hint number 3"]
