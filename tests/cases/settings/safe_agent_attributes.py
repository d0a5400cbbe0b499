from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

class Agent:
    def __init__(self, output):
        self.output = output
        self.api_key = os.environ.get("LLM_KEY")
        self.model = os.environ.get("LLM_MODEL", "small")

    def run(self, state):
        return {self.output: self.model if self.api_key else "offline"}

research = Agent("result").run
review = Agent("note").run

builder = StateGraph(State)
builder.add_node("research", research)
builder.add_node("review", review)
builder.add_edge(START, "research")
builder.add_edge(START, "review")
builder.add_edge("research", END)
builder.add_edge("review", END)
graph = builder.compile()
