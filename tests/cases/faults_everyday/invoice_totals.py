from typing import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    lines: list[float]
    subtotal: float
    tax_amount: float
    total: float

def price(lines, rate):
    subtotal = sum(lines)
    return {"subtotal": subtotal, "tax": subtotal * rate}

def calculate(state: State):
    return price(state["lines"], 0.2)

def finalize(state: State):
    return {"total": state["subtotal"] + state.get("tax_amount", 0)}

b = StateGraph(State)
b.add_sequence([calculate, finalize])
b.add_edge(START, "calculate")
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"lines": [40, 60]})["total"] == 100
