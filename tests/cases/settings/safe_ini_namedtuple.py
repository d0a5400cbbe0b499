from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import configparser
from typing import NamedTuple

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

ini = configparser.ConfigParser()
ini.read("app.ini")

class Role(NamedTuple):
    key: str
    setting: str

SOLVER = Role("result", ini.get("llm", "model", fallback="small"))
METER = Role("note", ini.get("llm", "limit", fallback="100"))

def solve(state):
    return {SOLVER.key: SOLVER.setting}

def meter(state):
    return {METER.key: METER.setting}

builder = StateGraph(State)
builder.add_node("solve", solve)
builder.add_node("meter", meter)
builder.add_edge(START, "solve")
builder.add_edge(START, "meter")
builder.add_edge("solve", END)
builder.add_edge("meter", END)
graph = builder.compile()
