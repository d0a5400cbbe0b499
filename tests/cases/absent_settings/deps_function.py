from typing import TypedDict
from langgraph.graph import END, START, StateGraph
from dataclasses import dataclass
@dataclass(frozen=True)
class Deps:
    numbered: bool = False

class State(TypedDict):
    q: str
    left: str
    right: str

def build(deps: Deps):
    issued = []
    def numbered(text):
        issued.append(text)
        return f"{len(issued)}. {text}"
    def bare(text):
        return text
    label = numbered if deps.numbered else bare
    def one(state):
        return {"left": label("one")}
    def two(state):
        return {"right": label("two")}
    g = StateGraph(State)
    for name, fn in (("one", one), ("two", two)):
        g.add_node(name, fn)
        g.add_edge(START, name)
        g.add_edge(name, END)
    return g.compile()
