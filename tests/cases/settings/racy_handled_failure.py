from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

class Glossary:
    def __init__(self):
        self.ready = False

    def load(self):
        with open("glossary.txt") as handle:
            handle.readline()
        self.ready = True

glossary = Glossary()
try:
    glossary.load()
except OSError:
    pass

def translate(state):
    return {"result": "plain"}

def terminology(state):
    return {"result": "glossary"} if glossary.ready else {"note": "no glossary"}

builder = StateGraph(State)
builder.add_node("translate", translate)
builder.add_node("terminology", terminology)
builder.add_edge(START, "translate")
builder.add_edge(START, "terminology")
builder.add_edge("translate", END)
builder.add_edge("terminology", END)
graph = builder.compile()
