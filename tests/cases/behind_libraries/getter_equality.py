from typing import TypedDict
from langgraph.graph import StateGraph, START
class State(TypedDict, total=False):
    q: str; a: object; b: object; out: object; items: list; d: dict
class Client: pass
_client = None
def get():
    global _client
    if _client is None:
        _client = Client()
    return _client
def left(s): return {"a": get()}
def right(s): return {"b": get()}
def last(s): return {"out": s["a"] == s["b"], "a": None, "b": None}
g = StateGraph(State)
g.add_node("left", left); g.add_node("right", right); g.add_node("last", last)
g.add_edge(START, "left"); g.add_edge(START, "right"); g.add_edge(["left", "right"], "last")
graph = g.compile()
INPUT = {"q": "x"}
