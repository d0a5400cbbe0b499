import csv
from pathlib import Path
from typing import TypedDict

from langgraph.graph import END, START, StateGraph

JOURNAL = Path("inspections.csv")

class State(TypedDict):
    vehicle: str
    tread_mm: int
    pad_mm: int
    tyres_ok: bool
    brakes_ok: bool

def record(vehicle: str, part: str, passed: bool) -> None:
    with JOURNAL.open("a", newline="") as handle:
        csv.writer(handle).writerow([vehicle, part, "pass" if passed else "fail"])

def check_tyres(state: State):
    ok = state["tread_mm"] >= 2
    record(state["vehicle"], "tyres", ok)
    return {"tyres_ok": ok}

def check_brakes(state: State):
    ok = state["pad_mm"] >= 3
    record(state["vehicle"], "brakes", ok)
    return {"brakes_ok": ok}

workflow = StateGraph(State)
workflow.add_node("check_tyres", check_tyres)
workflow.add_node("check_brakes", check_brakes)
workflow.add_edge(START, "check_tyres")
workflow.add_edge(START, "check_brakes")
workflow.add_edge("check_tyres", END)
workflow.add_edge("check_brakes", END)
graph = workflow.compile()

INPUT = {"vehicle": "VAN-2", "tread_mm": 4, "pad_mm": 2}
