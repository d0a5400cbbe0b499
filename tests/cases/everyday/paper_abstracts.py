import hashlib
from typing import TypedDict

from langgraph.graph import END, START, StateGraph

_summaries: dict[str, str] = {}

class State(TypedDict):
    paper: str
    teaser: str
    abstract: str

def summarise(text: str, words: int) -> str:
    key = hashlib.md5(text.encode()).hexdigest()
    if key not in _summaries:
        _summaries[key] = " ".join(text.split()[:words])
    return _summaries[key]

def write_teaser(state: State):
    return {"teaser": summarise(state["paper"], 3)}

def write_abstract(state: State):
    return {"abstract": summarise(state["paper"], 50)}

flow = StateGraph(State)
flow.add_node("write_teaser", write_teaser)
flow.add_node("write_abstract", write_abstract)
flow.add_edge(START, "write_teaser")
flow.add_edge(START, "write_abstract")
flow.add_edge("write_teaser", END)
flow.add_edge("write_abstract", END)
graph = flow.compile()

INPUT = {"paper": "We measure soil moisture across nine river valleys."}
