from typing import TypedDict
from langgraph.graph import START, StateGraph

class Brief(TypedDict, total=False):
    topic: str
    notes: str
    sources: list[str]
    report: str

class ResearchOutput(TypedDict):
    notes: str

class Research(TypedDict, total=False):
    topic: str
    notes: str
    sources: list[str]

def search(state: Research):
    return {"notes": f"Notes on {state['topic']}", "sources": ["handbook", "wiki"]}

r = StateGraph(Research, output_schema=ResearchOutput)
r.add_node("search", search)
r.add_edge(START, "search")

def write(state: Brief):
    return {"report": f"{state['notes']} ({len(state.get('sources', []))} sources)"}

b = StateGraph(Brief)
b.add_node("research", r.compile())
b.add_node("write", write)
b.add_edge(START, "research")
b.add_edge("research", "write")
graph = b.compile()

if __name__ == "__main__":
    assert "(0 sources)" in graph.invoke({"topic": "bees"})["report"]
