from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph

def extend_or_clear(old: list, new: list) -> list:
    if not new:
        return []
    return old + new

class State(TypedDict):
    payload: str
    buffer: Annotated[list[str], extend_or_clear]
    batch: str

def collect(state: State):
    return {"buffer": ["begin", state["payload"]]}

def flush(state: State):
    return {"batch": "|".join(state["buffer"]), "buffer": []}

b = StateGraph(State)
b.add_sequence([collect, flush])
b.add_edge(START, "collect")
graph = b.compile()

if __name__ == "__main__":
    out = graph.invoke({"payload": "x"})
    assert out["buffer"] == [] and out["batch"] == "begin|x"
