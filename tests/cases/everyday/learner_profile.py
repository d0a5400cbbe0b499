from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

class State(TypedDict):
    learner: str
    answers: list[bool]
    minutes: list[int]
    advice: str

def save_accuracy(state: State, *, store: BaseStore):
    store.put(("profile", "accuracy"), state["learner"], {"right": sum(state["answers"])})

def save_effort(state: State, *, store: BaseStore):
    previous = store.get(("profile", "effort"), state["learner"])
    so_far = previous.value["minutes"] if previous else 0
    store.put(("profile", "effort"), state["learner"], {"minutes": so_far + sum(state["minutes"])})

def advise(state: State, *, store: BaseStore):
    right = store.get(("profile", "accuracy"), state["learner"]).value["right"]
    minutes = store.get(("profile", "effort"), state["learner"]).value["minutes"]
    return {"advice": "advance" if right >= 2 and minutes >= 30 else "practise"}

builder = StateGraph(State)
builder.add_node("save_accuracy", save_accuracy)
builder.add_node("save_effort", save_effort)
builder.add_node("advise", advise)
builder.add_edge(START, "save_accuracy")
builder.add_edge(START, "save_effort")
builder.add_edge(["save_accuracy", "save_effort"], "advise")
builder.add_edge("advise", END)
graph = builder.compile(store=InMemoryStore())

INPUT = {"learner": "u7", "answers": [True, False, True], "minutes": [20, 15]}
