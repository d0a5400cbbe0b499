from typing import TypedDict
from langgraph.graph import END, START, StateGraph

class Question(TypedDict):
    question: str

class State(Question, total=False):
    small_talk: bool
    documents: list[str]
    answer: str

def classify(state: State):
    return {"small_talk": state["question"].lower().startswith("hello")}

def retrieve(state: State):
    return {"documents": ["Manual: " + state["question"]]}

def context(state):
    return " ".join(state["documents"])

def respond(state: State):
    return {"answer": f"Happy to help. {context(state)}"}

builder = StateGraph(State, input_schema=Question)
for node in (classify, retrieve, respond):
    builder.add_node(node)
builder.add_edge(START, "classify")
builder.add_conditional_edges("classify", lambda s: "respond" if s["small_talk"] else "retrieve", ["respond", "retrieve"])
builder.add_edge("retrieve", "respond")
builder.add_edge("respond", END)
graph = builder.compile()

if __name__ == "__main__":
    assert "Manual" in graph.invoke({"question": "refunds?"})["answer"]
    try:
        graph.invoke({"question": "hello"})
    except KeyError as error:
        assert error.args == ("documents",)
    else:
        raise AssertionError
