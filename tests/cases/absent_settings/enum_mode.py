from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
from enum import Enum
class Mode(Enum):
    DEV = "dev"
    PROD = "prod"
MODE = Mode(os.getenv("APP_MODE", "dev"))

class State(TypedDict):
    q: str
    answer: Annotated[str, lambda old, new: new]

def review(state):
    if MODE is Mode.PROD:
        return {"answer": "needs review"}
    return {}
def draft(state):
    return {"answer": state["q"].title()}

g = StateGraph(State)
for name, fn in (("review", review), ("draft", draft)):
    g.add_node(name, fn)
    g.add_edge(START, name)
    g.add_edge(name, END)
graph = g.compile()
