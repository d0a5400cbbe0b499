import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os

class State(TypedDict):
    q: str
    notes: Annotated[list[str], operator.add]

def translate(state, lang=os.environ.get("TARGET_LANG")):
    if lang:
        return {"notes": [f"{lang}:{state['q']}"]}
    return {}
def echo(state):
    return {"notes": [state["q"]]}

g = StateGraph(State)
g.add_node("translate", translate)
g.add_node("echo", echo)
g.add_edge(START, "translate")
g.add_edge(START, "echo")
g.add_edge(["translate", "echo"], END)
graph = g.compile()
