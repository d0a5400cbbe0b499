from pathlib import Path
import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

import yaml


class State(TypedDict, total=False):
    text: str
    pros: Annotated[list, operator.add]
    cons: Annotated[list, operator.add]


DEFAULTS = {"model": "small", "temperature": 0}
loaded = yaml.safe_load(Path(__file__).with_name("agent.yaml").read_text()) or {}
ADVOCATE = {**DEFAULTS, **loaded, "output": "pros"}
SCEPTIC = {**DEFAULTS, **loaded, "output": "cons"}


def debater(options):
    def argue(state):
        return {options["output"]: [options["model"]]}

    return argue


builder = StateGraph(State)
builder.add_node("advocate", debater(ADVOCATE))
builder.add_node("sceptic", debater(SCEPTIC))
builder.add_edge(START, "advocate")
builder.add_edge(START, "sceptic")
builder.add_edge("advocate", END)
builder.add_edge("sceptic", END)
graph = builder.compile()
