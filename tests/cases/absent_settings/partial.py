from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import csv, glob
from functools import partial
rows = [r for f in glob.glob("rates/*.csv") for r in csv.reader(open(f))]

class State(TypedDict):
    q: str
    answer: Annotated[str, lambda old, new: new]

def scorer(state, n_rates):
    if n_rates == 0:
        return {}
    return {"answer": "scored"}
score = partial(scorer, n_rates=len(rows))
def baseline(state):
    return {"answer": "baseline"}

g = StateGraph(State)
g.add_node("score", score)
g.add_node("baseline", baseline)
g.add_edge(START, "score")
g.add_edge(START, "baseline")
g.add_edge(["score", "baseline"], END)
graph = g.compile()
