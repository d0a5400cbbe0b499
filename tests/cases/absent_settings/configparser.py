import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import configparser
ini = configparser.ConfigParser()
ini.read("service.ini")
DISCLAIMER = ini.getboolean("legal", "disclaimer", fallback=False)

class State(TypedDict):
    q: str
    notes: Annotated[list[str], operator.add]

def legal(state):
    if DISCLAIMER:
        return {"notes": ["no warranty"]}
    return {}
def sales(state):
    return {"notes": ["buy now"]}

g = StateGraph(State)
for name, fn in (("legal", legal), ("sales", sales)):
    g.add_node(name, fn)
    g.add_edge(START, name)
    g.add_edge(name, END)
graph = g.compile()
