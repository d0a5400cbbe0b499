import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict):
    query: str
    hits: Annotated[list[str], operator.add]
    answers: Annotated[list[str], operator.add]

def keyword(state: State):
    return {"hits": ["kw:" + state["query"]]}

def expand(state: State):
    return {"hits": ["synonym:" + state["query"]]}

def vector(state: State):
    return {"hits": ["vec:" + state["query"]]}

def answer(state: State):
    return {"answers": [f"{len(state['hits'])} hits"]}

builder = StateGraph(State)
for node in (keyword, expand, vector):
    builder.add_node(node)
builder.add_node("answer", answer)
for source, target in [(START, "keyword"), (START, "expand"), ("expand", "vector"),
                       ("keyword", "answer"), ("vector", "answer"), ("answer", END)]:
    builder.add_edge(source, target)
graph = builder.compile()

if __name__ == "__main__":
    assert len(graph.invoke({"query": "q"})["answers"]) == 2
