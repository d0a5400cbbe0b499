import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

class State(TypedDict):
    dishes: dict[str, int]
    guests: int
    food_cost: int
    food_price: int
    waiters: int
    quote: int
    steps: Annotated[list[str], operator.add]

def cost_food(state: State):
    return {"food_cost": sum(state["dishes"].values()) * state["guests"]}

def add_margin(state: State):
    return {"food_price": state["food_cost"] * 13 // 10, "steps": ["priced food"]}

def plan_staff(state: State):
    return {"waiters": 1 + state["guests"] // 12, "steps": ["planned staff"]}

def total(state: State):
    return {"quote": state["food_price"] + 120 * state["waiters"], "steps": ["quoted"]}

builder = StateGraph(State)
for step in (cost_food, add_margin, plan_staff, total):
    builder.add_node(step)
builder.add_edge(START, "cost_food")
builder.add_edge(START, "plan_staff")
builder.add_edge("cost_food", "add_margin")
builder.add_edge(["add_margin", "plan_staff"], "total")
builder.add_edge("total", END)
graph = builder.compile()

INPUT = {"dishes": {"soup": 4, "pie": 9}, "guests": 30}
