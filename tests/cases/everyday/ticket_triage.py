import re
from typing import Annotated, Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command

def latest(current: str, update: str) -> str:
    return update or current

class State(TypedDict):
    text: str
    plan: str
    queue: Annotated[str, latest]
    outcome: str

def by_content(state: State):
    return {"queue": "billing" if re.search(r"refund|invoice", state["text"], re.I) else ""}

def by_account(state: State):
    return {"queue": "priority" if state["plan"] == "enterprise" else ""}

def decide(state: State) -> Command[Literal["call_back", "send_form"]]:
    return Command(goto="call_back" if state["queue"] == "priority" else "send_form")

def call_back(state: State):
    return {"outcome": "call scheduled"}

def send_form(state: State):
    return {"outcome": "form sent"}

workflow = StateGraph(State)
workflow.add_node("by_content", by_content)
workflow.add_node("by_account", by_account)
workflow.add_node("decide", decide)
workflow.add_node("call_back", call_back)
workflow.add_node("send_form", send_form)
workflow.add_edge(START, "by_content")
workflow.add_edge(START, "by_account")
workflow.add_edge(["by_content", "by_account"], "decide")
workflow.add_edge("call_back", END)
workflow.add_edge("send_form", END)
graph = workflow.compile()

INPUT = {"text": "I need a refund", "plan": "enterprise"}
