import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict):
    job: str
    polls: Annotated[int, operator.add]
    status: str

def poll(state: State):
    return {"polls": 1, "status": "done" if state["job"] == "quick" else "pending"}

def finished(state):
    return state["status"] == "done" or state["polls"] >= 4

b = StateGraph(State)
b.add_node(poll)
b.add_edge(START, "poll")
b.add_conditional_edges("poll", finished, {True: END, False: "poll"})
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"job": "slow"})["polls"] == 4
    assert graph.invoke({"job": "quick"})["polls"] == 1
