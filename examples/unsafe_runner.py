"""One node has a model write a search term, and another puts it into a shell command. `safe` quotes it first."""

import shlex
import subprocess
from typing import TypedDict

from langchain_core.language_models import FakeListChatModel
from langgraph.graph import START, StateGraph

model = FakeListChatModel(responses=["timeout"])


class State(TypedDict):
    question: str
    command: str
    output: str


def plan(state: State):
    term = model.invoke(state["question"]).content
    return {"command": f"grep -c {term} app.log"}


def plan_safely(state: State):
    term = model.invoke(state["question"]).content
    return {"command": f"grep -c -e {shlex.quote(term)} app.log"}


def search(state: State):
    command = state["command"]
    return {"output": subprocess.run(command, shell=True, capture_output=True, text=True).stdout}


def build(planner):
    builder = StateGraph(State).add_sequence([("plan", planner), ("search", search)])
    return builder.add_edge(START, "plan").compile()


unsafe = build(plan)
safe = build(plan_safely)
