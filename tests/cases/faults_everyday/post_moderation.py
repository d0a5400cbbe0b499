from typing import Literal, TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import Command

class State(TypedDict, total=False):
    text: str
    url: str
    rejection: str

def moderate(state: State) -> Command[Literal["reject"]]:
    if "spam" in state["text"]:
        return Command(goto="reject")
    return Command(update={"text": state["text"].strip()})

def publish(state: State):
    return {"url": "/posts/" + state["text"].replace(" ", "-")}

def reject(state: State):
    return {"rejection": "Not published: spam"}

b = StateGraph(State)
for fn in (moderate, publish, reject):
    b.add_node(fn)
b.add_edge(START, "moderate")
b.add_edge("moderate", "publish")
graph = b.compile()

if __name__ == "__main__":
    out = graph.invoke({"text": "buy spam"})
    assert out["url"] and out["rejection"]
