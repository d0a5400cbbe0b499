from typing import TypedDict

from langgraph.graph import END, START, StateGraph

class State(TypedDict):
    order: dict[str, int]
    coupon: str
    discount: int
    shipping: int

COUPONS = {"SPRING": 15, "VIP": 30}

def apply_coupon(state: State):
    order = state["order"]
    discount = COUPONS.get(state["coupon"].upper(), 0)
    order["subtotal"] = order.get("subtotal", 0) - discount
    return {"discount": discount}

def price_shipping(state: State):
    free = state["order"].get("subtotal", 0) >= 50
    return {"shipping": 0 if free else 6}

workflow = StateGraph(State)
workflow.add_node("apply_coupon", apply_coupon)
workflow.add_node("price_shipping", price_shipping)
workflow.add_edge(START, "apply_coupon")
workflow.add_edge(START, "price_shipping")
workflow.add_edge("apply_coupon", END)
workflow.add_edge("price_shipping", END)
graph = workflow.compile()

INPUT = {"order": {"subtotal": 60}, "coupon": "spring"}
