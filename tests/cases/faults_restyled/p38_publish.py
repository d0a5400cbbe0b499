from typing import Literal, TypedDict
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command

class State(TypedDict, total=False):
    post: str
    clean: bool
    published: str

def scan(state: State) -> Command[Literal["redact", "publish"]]:
    clean = "secret" not in state["post"]
    return Command(update={"clean": clean}, goto="publish" if clean else "redact")

def redact(state: State):
    return {"post": state["post"].replace("secret", "***")}

def publish(state: State):
    return {"published": state["post"]}

builder = StateGraph(State)
builder.add_node(scan)
builder.add_node(redact)
builder.add_node(publish)
builder.add_edge(START, "scan")
builder.add_edge("redact", "publish")
builder.add_edge("publish", END)
graph = builder.compile()

if __name__ == "__main__":
    assert graph.invoke({"post": "a secret"})["published"] == "a ***"
