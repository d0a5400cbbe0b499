from typing import TypedDict

from langgraph.graph import END, START, StateGraph

class ZoneResolver:
    def __init__(self):
        self._known: dict[str, int] = {}

    def zone(self, postcode: str) -> int:
        key = postcode.replace(" ", "").upper()
        if key not in self._known:
            self._known[key] = sum(ord(ch) for ch in key[:3]) % 7
        return self._known[key]

resolver = ZoneResolver()

class State(TypedDict):
    sender: str
    recipient: str
    from_zone: int
    to_zone: int
    fee: int

def origin(state: State):
    return {"from_zone": resolver.zone(state["sender"])}

def destination(state: State):
    return {"to_zone": resolver.zone(state["recipient"])}

def price(state: State):
    return {"fee": 300 + 75 * abs(state["from_zone"] - state["to_zone"])}

workflow = StateGraph(State)
workflow.add_node("origin", origin)
workflow.add_node("destination", destination)
workflow.add_node("price", price)
workflow.add_edge(START, "origin")
workflow.add_edge(START, "destination")
workflow.add_edge("origin", "price")
workflow.add_edge("destination", "price")
workflow.add_edge("price", END)
graph = workflow.compile()

INPUT = {"sender": "n1 9gu", "recipient": "N19GU"}
