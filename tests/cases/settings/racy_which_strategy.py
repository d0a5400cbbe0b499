import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import shutil

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

class NullReader:
    def read(self, state):
        return {}

class OcrReader(NullReader):
    def read(self, state):
        return {"log": ["scanned text"]}

def pick_reader():
    if shutil.which("acme-ocr"):
        return OcrReader()
    return NullReader()

images = pick_reader().read

def text(state):
    return {"log": ["embedded text"]}

builder = StateGraph(State)
builder.add_node("images", images)
builder.add_node("text", text)
builder.add_edge(START, "images")
builder.add_edge(START, "text")
builder.add_edge("images", END)
builder.add_edge("text", END)
graph = builder.compile()
