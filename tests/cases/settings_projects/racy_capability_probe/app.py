import enum
import shutil
import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict, total=False):
    text: str
    pages: Annotated[list, operator.add]


class Capability(enum.Flag):
    TEXT = 1
    OCR = 2


def require(program):
    if shutil.which(program) is None:
        raise LookupError(program)


def detect():
    found = Capability.TEXT
    try:
        require("docscan-ocr")
        found |= Capability.OCR
    except LookupError:
        pass
    return found


CAN_OCR = Capability.OCR in detect()


def text_layer(state):
    return {"pages": ["embedded text"]}


def ocr(state):
    if CAN_OCR:
        return {"pages": ["scanned text"]}
    return {}


builder = StateGraph(State)
builder.add_node("text_layer", text_layer)
builder.add_node("ocr", ocr)
builder.add_edge(START, "text_layer")
builder.add_edge(START, "ocr")
builder.add_edge("text_layer", END)
builder.add_edge("ocr", END)
graph = builder.compile()
