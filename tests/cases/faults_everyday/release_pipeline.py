import operator
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    version: str
    log: Annotated[list[str], operator.add]

def step(label):
    def node(state: State):
        return {"log": [f"{label} {state['version']}"]}
    return node

t = StateGraph(State)
t.add_sequence([("lint", step("lint")), ("unit", step("unit"))])
t.add_edge(START, "lint")

b = StateGraph(State)
b.add_sequence([("build", step("build")), ("verify", t.compile()), ("ship", step("ship"))])
b.add_edge(START, "build")
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"version": "1"})["log"].count("build 1") == 2
