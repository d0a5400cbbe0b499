import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

class Shipment(TypedDict):
    kilos: int

class Booking(TypedDict):
    carrier: str
    cost: int

class State(Shipment, Booking):
    quotes: Annotated[list[dict], operator.add]

def by_rail(state: State):
    return {"quotes": [{"carrier": "rail", "cost": 40 + 2 * state["kilos"]}]}

def by_road(state: State):
    return {"quotes": [{"carrier": "road", "cost": 10 + 3 * state["kilos"]}]}

def book(state: State):
    best = min(state["quotes"], key=lambda q: (q["cost"], q["carrier"]))
    return {"carrier": best["carrier"], "cost": best["cost"]}

workflow = StateGraph(State, input_schema=Shipment, output_schema=Booking)
workflow.add_node("by_rail", by_rail)
workflow.add_node("by_road", by_road)
workflow.add_node("book", book)
workflow.add_edge(START, "by_rail")
workflow.add_edge(START, "by_road")
workflow.add_edge(["by_rail", "by_road"], "book")
workflow.add_edge("book", END)
graph = workflow.compile()

INPUT = {"kilos": 30}
