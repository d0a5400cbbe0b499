from dataclasses import dataclass
from typing import Annotated

from langgraph.graph import END, START, StateGraph

def adjust(on_hand: int, change: int) -> int:
    return max(0, on_hand + change)

@dataclass
class State:
    sold: list[int]
    received: list[int]
    on_hand: Annotated[int, adjust] = 0
    reorder: bool = False

def book_sales(state: State):
    return {"on_hand": -sum(state.sold)}

def book_deliveries(state: State):
    return {"on_hand": sum(state.received)}

def check_level(state: State):
    return {"reorder": state.on_hand < 10}

workflow = StateGraph(State)
workflow.add_node("book_sales", book_sales)
workflow.add_node("book_deliveries", book_deliveries)
workflow.add_node("check_level", check_level)
workflow.add_edge(START, "book_sales")
workflow.add_edge(START, "book_deliveries")
workflow.add_edge(["book_sales", "book_deliveries"], "check_level")
workflow.add_edge("check_level", END)
graph = workflow.compile()

INPUT = {"sold": [4, 5], "received": [12], "on_hand": 3}
