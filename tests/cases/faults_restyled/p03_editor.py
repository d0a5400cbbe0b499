from typing import TypedDict
from langgraph.errors import GraphRecursionError
from langgraph.graph import END, START, StateGraph

MAX_ROUNDS = 3

class Brief(TypedDict):
    topic: str

class State(Brief, total=False):
    draft: str
    rounds: int

def begin(state: State):
    return {"draft": state["topic"], "rounds": 0}

def revise(state: State):
    return {"draft": state["draft"] + "."}

def review(state: State):
    return {"draft": state["draft"].capitalize(), "rounds": state["rounds"] + 1}

def next_step(state: State):
    return "done" if state["rounds"] >= MAX_ROUNDS else "again"

builder = StateGraph(State, input_schema=Brief)
builder.add_sequence([begin, revise, review])
builder.add_edge(START, "begin")
builder.add_conditional_edges("review", next_step, {"done": END, "again": "begin"})
graph = builder.compile()

if __name__ == "__main__":
    try:
        graph.invoke({"topic": "tea"}, {"recursion_limit": 30})
    except GraphRecursionError:
        pass
    else:
        raise AssertionError
