import tomllib
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


def latest(old, new):
    return new


class State(TypedDict, total=False):
    text: str
    outline: Annotated[str, latest]
    figures: Annotated[str, latest]


class AgentBuilder:
    def using(self, model, retries):
        self.model = model
        self.retries = retries
        return self

    def writing(self, key):
        self.key = key
        return self

    def build(self):
        key, label = self.key, f"{self.model} x{self.retries}"
        return lambda state: {key: label}


with Path(__file__).with_name("models.toml").open("rb") as stream:
    conf = tomllib.load(stream)

outliner = AgentBuilder().using(conf["model"], conf["retries"]).writing("outline").build()
illustrator = AgentBuilder().writing("figures").using(conf["model"], 0).build()

builder = StateGraph(State)
builder.add_node("outliner", outliner)
builder.add_node("illustrator", illustrator)
builder.add_edge(START, "outliner")
builder.add_edge(START, "illustrator")
builder.add_edge("outliner", END)
builder.add_edge("illustrator", END)
graph = builder.compile()
