import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph

Trail = Annotated[list[str], operator.add, "steps taken so far"]

class State(TypedDict):
    order: str
    trail: Trail

def stage(label):
    def run(state: State):
        return {"trail": [f"{label}:{state['order']}"]}
    return run

builder = StateGraph(State)
previous = START
for name in ("pick", "pack", "ship"):
    builder.add_node(name, stage(name))
    builder.add_edge(previous, name)
    previous = name
builder.add_edge(previous, END)
graph = builder.compile()

if __name__ == "__main__":
    assert len(graph.invoke({"order": "o1"})["trail"]) == 1
