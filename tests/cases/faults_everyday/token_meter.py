import operator
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    text: str
    tokens: Annotated[int, operator.add]

def with_usage(state, text):
    return {"text": text, "tokens": state["tokens"] + len(text.split())}

def draft(state: State):
    return with_usage(state, "first rough draft")

def polish(state: State):
    return with_usage(state, state["text"].title())

b = StateGraph(State)
b.add_sequence([draft, polish])
b.add_edge(START, "draft")
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"text": ""})["tokens"] == 9
