import re
from collections import Counter
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

STATUS = re.compile(r"\b([1-5][0-9]{2})\b")

def add_counts(left: dict[str, int], right: dict[str, int]) -> dict[str, int]:
    totals = dict(left)
    for code, count in right.items():
        totals[code] = totals.get(code, 0) + count
    return totals

class State(TypedDict):
    logs: list[str]
    counts: Annotated[dict[str, int], add_counts]
    top_codes: list[str]

def each_log(state: State):
    return [Send("scan", {"text": text}) for text in state["logs"]]

def scan(task: dict):
    return {"counts": dict(Counter(STATUS.findall(task["text"])))}

def rank(state: State):
    ordered = sorted(state["counts"].items(), key=lambda pair: (-pair[1], pair[0]))
    return {"top_codes": [code for code, _ in ordered[:3]]}

flow = StateGraph(State)
flow.add_node("scan", scan)
flow.add_node("rank", rank)
flow.add_conditional_edges(START, each_log, ["scan"])
flow.add_edge("scan", "rank")
flow.add_edge("rank", END)
graph = flow.compile()

INPUT = {"logs": ["GET 200 GET 404", "GET 500 GET 200", "PUT 301"]}
