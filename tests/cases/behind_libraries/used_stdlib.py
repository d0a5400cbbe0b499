import difflib
M = difflib.SequenceMatcher(None, "", "abc")
def left(s): return {"a": M.set_seq1("abc")}
def right(s): return {"b": M.ratio()}
from typing import TypedDict
from langgraph.graph import START, StateGraph
class State(TypedDict):
    text: str
    a: object
    b: object
graph = StateGraph(State).add_node(left).add_node(right).add_edge(START, "left").add_edge(START, "right").compile()
