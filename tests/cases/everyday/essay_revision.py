import operator
import re
from typing import Annotated, Literal, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Command

class State(TypedDict):
    draft: str
    round: int
    too_long: bool
    has_filler: bool
    history: Annotated[list[str], operator.add]

def begin_round(state: State):
    return {"round": state.get("round", 0) + 1, "history": [state["draft"]]}

def check_length(state: State):
    return {"too_long": len(state["draft"].split()) > 6}

def check_style(state: State):
    return {"has_filler": bool(re.search(r"\b(very|really)\b", state["draft"]))}

def revise(state: State) -> Command[Literal["begin_round", "__end__"]]:
    if state["round"] >= 3 or not (state["too_long"] or state["has_filler"]):
        return Command(goto=END)
    words = [w for w in state["draft"].split() if w not in ("very", "really")]
    if state["too_long"]:
        words = words[:-1]
    return Command(update={"draft": " ".join(words)}, goto="begin_round")

flow = StateGraph(State)
flow.add_node("begin_round", begin_round)
flow.add_node("check_length", check_length)
flow.add_node("check_style", check_style)
flow.add_node("revise", revise)
flow.add_edge(START, "begin_round")
flow.add_edge("begin_round", "check_length")
flow.add_edge("begin_round", "check_style")
flow.add_edge(["check_length", "check_style"], "revise")
graph = flow.compile()

INPUT = {"draft": "This is a really very long opening line indeed"}
