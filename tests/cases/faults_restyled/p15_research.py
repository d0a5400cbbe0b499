from typing import TypedDict
from langgraph.graph import END, START, StateGraph

class Report(TypedDict, total=False):
    topic: str
    notes: str
    report: str

class Research(TypedDict, total=False):
    topic: str
    notes: str
    citations: list[str]

def search(state: Research):
    return {"notes": "Notes on " + state["topic"]}

def cite(state: Research):
    return {"citations": [state["notes"].lower().replace(" ", "-")]}

inner = StateGraph(Research)
inner.add_sequence([search, cite])
inner.add_edge(START, "search")

def write(state: Report):
    return {"report": f"{state['notes']} ({len(state.get('citations', []))} refs)"}

builder = StateGraph(Report)
builder.add_node("research", inner.compile())
builder.add_node(write)
builder.add_edge(START, "research")
builder.add_edge("research", "write")
builder.add_edge("write", END)
graph = builder.compile()

if __name__ == "__main__":
    assert "(0 refs)" in graph.invoke({"topic": "bees"})["report"]
