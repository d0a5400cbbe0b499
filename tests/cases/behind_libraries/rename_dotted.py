import os
def left(s):
    os.rename("site.new", "site.live"); return {"a": 1}
def right(s): return {"b": os.path.exists("site.live/index.html")}
from typing import TypedDict
from langgraph.graph import START, StateGraph
class State(TypedDict):
    text: str
    a: object
    b: object
graph = StateGraph(State).add_node(left).add_node(right).add_edge(START, "left").add_edge(START, "right").compile()
