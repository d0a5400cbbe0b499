import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
from pathlib import Path
class Config:
    PLAN = "free"
def load_dotfile(path):
    if path.is_file():
        for line in path.read_text().splitlines():
            name, _, value = line.partition("=")
            setattr(Config, name, value)
load_dotfile(Path("app.env"))

class State(TypedDict):
    q: str
    notes: Annotated[list[str], operator.add]

def premium(state):
    return {"notes": ["premium"]} if Config.PLAN == "pro" else {}
def free(state):
    return {"notes": ["free"]}

g = StateGraph(State)
for name, fn in (("premium", premium), ("free", free)):
    g.add_node(name, fn)
    g.add_edge(START, name)
    g.add_edge(name, END)
graph = g.compile()
