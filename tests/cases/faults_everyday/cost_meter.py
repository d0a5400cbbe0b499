import operator
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    text: str
    cents: int
    models: Annotated[set[str], operator.or_]

def with_usage(state, model, text):
    return {"text": text, "cents": state.get("cents", 0) + len(text.split()), "models": state["models"] | {model}}

def outline(state: State):
    return with_usage(state, "small", "three point outline")

def expand(state: State):
    return with_usage(state, "large", state["text"].title())

b = StateGraph(State)
b.add_sequence([outline, expand])
b.add_edge(START, "outline")
graph = b.compile()

if __name__ == "__main__":
    out = graph.invoke({"text": ""})
    assert out["cents"] == 6 and out["models"] == {"small", "large"}
