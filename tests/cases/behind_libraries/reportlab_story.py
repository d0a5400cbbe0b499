from typing import Any, TypedDict
import io
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.platypus import Paragraph, SimpleDocTemplate
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    story: list
    done: bool
    n: int

def prepare(state):
    return {"story": [Paragraph("Report", getSampleStyleSheet()["Title"])]}

def export(state):
    SimpleDocTemplate(io.BytesIO()).build(state["story"])
    return {"done": True}

def outline(state):
    return {"n": len(state["story"])}

builder = StateGraph(State)
builder.add_node("prepare", prepare)
builder.add_node("export", export)
builder.add_node("outline", outline)
builder.add_edge(START, "prepare")
builder.add_edge("prepare", "export")
builder.add_edge("prepare", "outline")
graph = builder.compile()
