from typing import TypedDict
from langgraph.graph import END, START, StateGraph
import os
from pathlib import Path
ROOT = Path(os.getenv("DATA_ROOT", "."))
OUT = ROOT / ("shared.txt" if (ROOT / "volume").is_dir() else "scratch.txt")
SHARED = ROOT / "shared.txt"

class State(TypedDict):
    q: str
    left: str
    right: str

def export(state):
    OUT.write_text("export " + state["q"])
    return {"left": "exported"}
def load(state):
    SHARED.write_text("load " + state["q"])
    return {"right": "loaded"}

g = StateGraph(State)
g.add_node("export", export)
g.add_node("load", load)
g.add_edge(START, "export")
g.add_edge(START, "load")
g.add_edge(["export", "load"], END)
graph = g.compile()
