from typing import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    weights: list[float]
    base: float
    fuel_fee: float
    quote: float

def carrier_rates(weights):
    base = sum(weights) * 2
    return {"base": base, "fuel": base * 0.1}

def rate(state: State):
    rates = carrier_rates(state["weights"])
    rates["fuel_fee"] = rates.pop("fuel")
    return rates

def quote(state: State):
    return {"quote": state["base"] + state["fuel_fee"]}

b = StateGraph(State)
b.add_sequence([rate, quote])
b.add_edge(START, "rate")
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"weights": [20, 30]})["quote"] == 110
