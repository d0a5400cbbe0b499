from typing import Annotated, Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command

Level = Literal["low", "medium", "high"]
RANK = {"low": 0, "medium": 1, "high": 2}

def most_severe(current: Level, update: Level) -> Level:
    return update if RANK[update] > RANK[current] else current

class Signals(TypedDict):
    error_percent: int
    latency_ms: int

class State(Signals):
    level: Annotated[Level, most_severe]
    action: str

def grade_errors(state: State):
    return {"level": "high" if state["error_percent"] > 5 else "low"}

def grade_latency(state: State):
    return {"level": "medium" if state["latency_ms"] > 800 else "low"}

def escalate(state: State) -> Command[Literal["page_oncall", "__end__"]]:
    if state["level"] == "high":
        return Command(goto="page_oncall")
    return Command(update={"action": "watch"}, goto=END)

def page_oncall(state: State):
    return {"action": "paged"}

flow = StateGraph(State, input_schema=Signals)
flow.add_node("grade_errors", grade_errors)
flow.add_node("grade_latency", grade_latency)
flow.add_node("escalate", escalate)
flow.add_node("page_oncall", page_oncall)
flow.add_edge(START, "grade_errors")
flow.add_edge(START, "grade_latency")
flow.add_edge(["grade_errors", "grade_latency"], "escalate")
flow.add_edge("page_oncall", END)
graph = flow.compile()

INPUT = {"error_percent": 9, "latency_ms": 1200}
