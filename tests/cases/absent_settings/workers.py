import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
from os import environ
WORKERS = int(environ.get("EXTRA_WORKERS", 0))

class State(TypedDict):
    q: str
    notes: Annotated[list[str], operator.add]

def shard(state):
    out = []
    for i in range(WORKERS):
        out.append(f"shard {i}")
    return {"notes": out}
def summary(state):
    return {"notes": ["summary"]}

g = StateGraph(State)
g.add_node("shard", shard)
g.add_node("summary", summary)
g.add_edge(START, "shard")
g.add_edge(START, "summary")
g.add_edge(["shard", "summary"], END)
graph = g.compile()
