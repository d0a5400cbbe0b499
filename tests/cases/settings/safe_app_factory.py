import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
import time
from types import SimpleNamespace

class State(TypedDict, total=False):
    score: Annotated[int, operator.add]
    log: Annotated[list, operator.add]

def load_settings():
    return SimpleNamespace(
        region=os.getenv("REGION", "us"),
        bonus=int(os.getenv("BONUS", "1")),
        started=time.time(),
        reporter="quality",
        judges=("quality", "safety", "style"),
    )

def create_app(settings):
    def judge(name):
        def node(state):
            update = {"score": settings.bonus}
            if name == settings.reporter:
                update["log"] = [settings.region]
            return update
        return node

    builder = StateGraph(State)
    for name in settings.judges:
        builder.add_node(name, judge(name))
        builder.add_edge(START, name)
        builder.add_edge(name, END)
    return builder.compile()

graph = create_app(load_settings())
