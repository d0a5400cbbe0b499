import re
from typing import Annotated

from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel, Field

class Citation(BaseModel):
    doi: str
    source: str

def add_citations(existing: list[Citation], incoming: list[Citation]) -> list[Citation]:
    by_doi = {c.doi: c for c in existing}
    for citation in incoming:
        by_doi.setdefault(citation.doi, citation)
    return sorted(by_doi.values(), key=lambda c: c.doi)

class State(BaseModel):
    body: str
    footnotes: str
    citations: Annotated[list[Citation], add_citations] = Field(default_factory=list)

def extract(text: str, source: str) -> list[Citation]:
    return [Citation(doi=doi, source=source) for doi in re.findall(r"10\.\d{4}/\w+", text)]

def from_body(state: State):
    return {"citations": extract(state.body, "body")}

def from_footnotes(state: State):
    return {"citations": extract(state.footnotes, "footnotes")}

workflow = StateGraph(State)
workflow.add_node("from_body", from_body)
workflow.add_node("from_footnotes", from_footnotes)
workflow.add_edge(START, "from_body")
workflow.add_edge(START, "from_footnotes")
workflow.add_edge("from_body", END)
workflow.add_edge("from_footnotes", END)
graph = workflow.compile()

INPUT = {"body": "see 10.1000/abc", "footnotes": "10.1000/abc and 10.2000/xyz"}
