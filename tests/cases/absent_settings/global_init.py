from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
READY = False
def init():
    global READY
    if not os.path.isfile("index.db"):
        print("no index; lookups are off")
        return
    READY = True
init()

class State(TypedDict):
    q: str
    answer: Annotated[str, lambda old, new: new]

def lookup(state):
    return {"answer": "from index"} if READY else {}
def guess(state):
    return {"answer": "a guess"}

g = StateGraph(State)
g.add_node("lookup", lookup)
g.add_node("guess", guess)
g.add_edge(START, "lookup")
g.add_edge(START, "guess")
g.add_edge(["lookup", "guess"], END)
graph = g.compile()
