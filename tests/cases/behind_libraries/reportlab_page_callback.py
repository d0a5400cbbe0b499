from typing import Any, TypedDict
import io
from reportlab.platypus import SimpleDocTemplate, Spacer
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    n: int

PAGES = []

def footer(canvas, doc):
    PAGES.append(doc.page)

def export(state):
    SimpleDocTemplate(io.BytesIO()).build([Spacer(1, 20)], onFirstPage=footer)
    return {"done": True}

def invoice(state):
    return {"n": len(PAGES)}

builder = StateGraph(State)
builder.add_node("export", export)
builder.add_node("invoice", invoice)
builder.add_edge(START, "export")
builder.add_edge(START, "invoice")
graph = builder.compile()
