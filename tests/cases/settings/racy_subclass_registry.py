import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os.path

class State(TypedDict, total=False):
    log: Annotated[list, operator.add]
    note: str

class Plugin:
    installed = []

    def __init_subclass__(cls):
        Plugin.installed.append(cls())

if os.path.isfile("plugins/emoji.enabled"):
    class Emoji(Plugin):
        def render(self):
            return ":)"

def core(state):
    return {"log": ["hello"]}

def extras(state):
    update = {}
    for plugin in Plugin.installed:
        update["log"] = [plugin.render()]
    return update

builder = StateGraph(State)
builder.add_node("core", core)
builder.add_node("extras", extras)
builder.add_edge(START, "core")
builder.add_edge(START, "extras")
builder.add_edge("core", END)
builder.add_edge("extras", END)
graph = builder.compile()
