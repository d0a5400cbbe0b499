from typing import TypedDict
from langgraph.graph import StateGraph, START
class State(TypedDict, total=False):
    q: str; a: object; b: object; out: object; items: list; d: dict
def ids():
    n = 0
    while True:
        n += 1
        yield n
gen = ids()
def take():
    for n in gen:
        return n
def left(s): return {"a": take()}
def right(s): return {"b": take()}
g = StateGraph(State)
g.add_node("left", left); g.add_node("right", right)
g.add_edge(START, "left"); g.add_edge(START, "right")
graph = g.compile()
INPUT = {"q": "x"}
