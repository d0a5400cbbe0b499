from typing import TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict):
    rows: list[str]
    loaded: int

def clean(state: State):
    return {"rows": [r.strip() for r in state["rows"]]}

def dedupe(state: State):
    return {"rows": sorted(set(state["rows"]))}

def load(state: State):
    return {"loaded": len(state["rows"])}

STAGES = {"clean": clean, "dedupe": dedupe, "load": load}
names = list(STAGES)
b = StateGraph(State)
for name, fn in STAGES.items():
    b.add_node(name, fn)
b.add_edge(START, names[0])
for i in range(len(names) - 2):
    b.add_edge(names[i], names[i + 1])
b.add_edge(names[-1], END)
graph = b.compile()

if __name__ == "__main__":
    assert [k for u in graph.stream({"rows": ["a", "a "]}) for k in u] == ["clean", "dedupe"]
