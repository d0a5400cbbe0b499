import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

class State(TypedDict):
    chapters: list[str]
    summaries: Annotated[list[str], operator.add]

class Chapter(TypedDict):
    text: str

def worker_for(text):
    return "summarise_long" if len(text) > 20 else "summarize_short"

def dispatch(state: State):
    return [Send(worker_for(text), {"text": text}) for text in state["chapters"]]

def summarizer(limit):
    def run(state: Chapter):
        return {"summaries": [state["text"][:limit]]}
    return run

builder = StateGraph(State)
for size, limit in {"short": 5, "long": 15}.items():
    builder.add_node(f"summarize_{size}", summarizer(limit))
    builder.add_edge(f"summarize_{size}", END)

def oversized(state: State):
    return [Send("summarize_long", {"text": " ".join(state["chapters"])})]

def plan(state: State):
    return oversized(state) if len(state["chapters"]) > 10 else dispatch(state)

builder.add_conditional_edges(START, plan, ["summarize_short", "summarize_long"])
graph = builder.compile()

if __name__ == "__main__":
    assert len(graph.invoke({"chapters": ["intro", "a long chapter about many things"]})["summaries"]) == 1
