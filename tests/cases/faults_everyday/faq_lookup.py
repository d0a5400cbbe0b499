from typing import TypedDict
from langgraph.graph import START, StateGraph

class Parent(TypedDict, total=False):
    question: str
    context: str
    answer: str

class Retrieval(TypedDict, total=False):
    question: str
    candidates: list[str]
    context: str

def retrieve(state: Retrieval):
    return {"candidates": [state["question"] + " long passage", "short"]}

def rerank(state: Retrieval):
    return {"context": max(state["candidates"], key=len)}

r = StateGraph(Retrieval)
r.add_sequence([retrieve, rerank])
r.add_edge(START, "retrieve")

def respond(state: Parent):
    return {"answer": "From: " + state["context"]}

b = StateGraph(Parent)
b.add_node("retrieval", r.compile())
b.add_node("respond", respond)
b.add_edge(START, "retrieval")
b.add_edge("retrieval", "respond")
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"question": "q"})["answer"] == "From: q long passage"
