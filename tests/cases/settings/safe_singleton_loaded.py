import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
from functools import lru_cache
from pathlib import Path

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

class App:
    def __init__(self):
        self.trace = False
        self.model = "small"
        self.prompt = "Be brief."

    def load(self):
        self.model = os.getenv("LLM_MODEL", self.model)
        if Path("prompt.txt").exists():
            self.prompt = Path("prompt.txt").read_text()

@lru_cache
def get_app():
    return App()

app = get_app()
app.load()

def chat(state):
    return {"log": [app.model]}

def describe(state):
    return {"log": ["trace"]} if app.trace else {"note": app.prompt}

builder = StateGraph(State)
builder.add_node("chat", chat)
builder.add_node("describe", describe)
builder.add_edge(START, "chat")
builder.add_edge(START, "describe")
builder.add_edge("chat", END)
builder.add_edge("describe", END)
graph = builder.compile()
