from typing import TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    post: str
    clean: bool
    published: str

def scan(state: State):
    clean = "secret" not in state["post"]
    return {"clean": clean}

def redact(state: State):
    return {"post": state["post"].replace("secret", "***")}

def publish(state: State):
    return {"published": state["post"]}

builder = StateGraph(State)
builder.add_node(scan)
builder.add_node(redact)
builder.add_node(publish)
builder.add_edge(START, "scan")
builder.add_edge("scan", "publish")
builder.add_edge("redact", "publish")
builder.add_edge("publish", END)
graph = builder.compile()

if __name__ == "__main__":
    assert graph.invoke({"post": "a secret"})["published"] == "a secret"
