import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
from contextvars import ContextVar, copy_context

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

locale = ContextVar("locale", default="en")
startup = copy_context()
startup.run(locale.set, os.getenv("APP_LOCALE", "en"))

class Translator:
    def __init__(self):
        self.language = locale.get()

    def __call__(self, state):
        return {} if self.language == "en" else {"log": ["translated"]}

translate = startup.run(Translator)

def original(state):
    return {"log": ["original"]}

builder = StateGraph(State)
builder.add_node("original", original)
builder.add_node("translate", translate)
builder.add_edge(START, "original")
builder.add_edge(START, "translate")
builder.add_edge("original", END)
builder.add_edge("translate", END)
graph = builder.compile()
