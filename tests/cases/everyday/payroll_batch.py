import operator
from typing import Annotated

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send
from pydantic import BaseModel

class Timesheet(BaseModel):
    name: str
    hours: int
    cents_per_hour: int

def larger(left: int, right: int) -> int:
    return left if left >= right else right

class State(BaseModel):
    sheets: list[Timesheet]
    gross: Annotated[int, operator.add] = 0
    peak_overtime: Annotated[int, larger] = 0
    flagged: bool = False

def per_employee(state: State):
    return [Send("compute_pay", sheet) for sheet in state.sheets]

def compute_pay(sheet: Timesheet):
    overtime = max(0, sheet.hours - 40)
    pay = sheet.hours * sheet.cents_per_hour + overtime * sheet.cents_per_hour // 2
    return {"gross": pay, "peak_overtime": overtime}

def audit(state: State):
    return {"flagged": state.peak_overtime > 10}

builder = StateGraph(State)
builder.add_node("compute_pay", compute_pay)
builder.add_node("audit", audit)
builder.add_conditional_edges(START, per_employee, ["compute_pay"])
builder.add_edge("compute_pay", "audit")
builder.add_edge("audit", END)
graph = builder.compile()

INPUT = {"sheets": [{"name": "a", "hours": 52, "cents_per_hour": 2000}, {"name": "b", "hours": 44, "cents_per_hour": 1850}]}
