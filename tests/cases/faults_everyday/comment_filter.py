from typing import Literal, TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import Command

class State(TypedDict, total=False):
    text: str
    url: str
    rejection: str

def normalize(state: State) -> Command:
    return Command(update={"text": state["text"].strip().lower()})

def screen(state: State) -> Command[Literal["post", "block"]]:
    return Command(goto="block" if "spam" in state["text"] else "post")

def post(state: State):
    return {"url": "/comments/" + state["text"]}

def block(state: State):
    return {"rejection": "blocked"}

b = StateGraph(State)
for fn in (normalize, screen, post, block):
    b.add_node(fn)
b.add_edge(START, "normalize")
b.add_edge("normalize", "screen")
graph = b.compile()

if __name__ == "__main__":
    assert "url" not in graph.invoke({"text": "SPAM"})
    assert "rejection" not in graph.invoke({"text": "nice"})
