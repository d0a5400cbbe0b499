import os
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


def latest(old, new):
    return new


class State(TypedDict, total=False):
    text: str
    french: Annotated[str, latest]
    german: Annotated[str, latest]
    spanish: Annotated[str, latest]


SPECS = (
    ("to_fr", "french", os.getenv("FR_MODEL", "small")),
    ("to_de", "german", os.getenv("DE_MODEL", "small")),
    ("to_es", "spanish", os.getenv("ES_MODEL", "small")),
)


def translator(key, model):
    def translate(state):
        return {key: f"[{model}] {state['text']}"}

    return translate


builder = StateGraph(State)
for name, key, model in SPECS:
    builder.add_node(name, translator(key, model))
    builder.add_edge(START, name)
    builder.add_edge(name, END)
graph = builder.compile()
