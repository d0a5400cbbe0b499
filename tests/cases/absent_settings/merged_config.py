import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import tomllib
from contextlib import suppress
CONFIG = {"citations": False, "style": "short"}
with suppress(FileNotFoundError), open("app.toml", "rb") as fh:
    CONFIG.update(tomllib.load(fh))

class State(TypedDict):
    q: str
    notes: Annotated[list[str], operator.add]

def cite(state):
    if not CONFIG["citations"]:
        return {}
    return {"notes": ["[1]"]}
def write(state):
    return {"notes": [state["q"]]}

g = StateGraph(State)
g.add_node("cite", cite)
g.add_node("write", write)
g.add_edge(START, "cite")
g.add_edge(START, "write")
g.add_edge(["cite", "write"], END)
graph = g.compile()
