import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
from pathlib import Path
REGISTRY = {}
for file in sorted(Path("skills").glob("*.md")):
    REGISTRY[file.stem] = file.read_text()

class State(TypedDict):
    q: str
    notes: Annotated[list[str], operator.add]

def skills(state):
    return {"notes": [name for name in REGISTRY]}
def greet(state):
    return {"notes": ["hello"]}

g = StateGraph(State)
for name, fn in (("skills", skills), ("greet", greet)):
    g.add_node(name, fn)
    g.add_edge(START, name)
    g.add_edge(name, END)
graph = g.compile()
