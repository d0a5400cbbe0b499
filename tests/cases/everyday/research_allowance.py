import operator
from dataclasses import dataclass
from typing import Annotated, TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

@dataclass
class Budget:
    remaining: int

    def spend(self, amount: int) -> bool:
        if amount > self.remaining:
            return False
        self.remaining -= amount
        return True

class State(TypedDict):
    questions: list[str]
    answered: Annotated[set[str], operator.or_]
    deferred: Annotated[set[str], operator.or_]

def assign(state: State):
    return [Send("investigate", {"question": q}) for q in state["questions"]]

def investigate(task: dict, config: RunnableConfig):
    budget = config["configurable"]["budget"]
    if budget.spend(len(task["question"].split())):
        return {"answered": {task["question"]}}
    return {"deferred": {task["question"]}}

builder = StateGraph(State)
builder.add_node("investigate", investigate)
builder.add_conditional_edges(START, assign, ["investigate"])
builder.add_edge("investigate", END)
graph = builder.compile()
graph = graph.with_config(configurable={"budget": Budget(remaining=6)})

INPUT = {"questions": ["who owns the patent", "when does it expire"]}
