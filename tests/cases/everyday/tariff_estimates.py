from dataclasses import dataclass
from functools import lru_cache

from langgraph.graph import END, START, StateGraph

RATES = {"textile": 12, "steel": 25, "book": 0}

@lru_cache(maxsize=128)
def duty_percent(category: str) -> int:
    return RATES.get(category.lower().rstrip("s"), 5)

@dataclass
class State:
    category: str
    value: int
    freight: int
    goods_duty: int = 0
    freight_duty: int = 0
    landed: int = 0

def on_goods(state: State):
    return {"goods_duty": state.value * duty_percent(state.category) // 100}

def on_freight(state: State):
    return {"freight_duty": state.freight * duty_percent(state.category) // 100}

def landed_cost(state: State):
    return {"landed": state.value + state.freight + state.goods_duty + state.freight_duty}

flow = StateGraph(State)
flow.add_node("on_goods", on_goods)
flow.add_node("on_freight", on_freight)
flow.add_node("landed_cost", landed_cost)
flow.add_edge(START, "on_goods")
flow.add_edge(START, "on_freight")
flow.add_edge("on_goods", "landed_cost")
flow.add_edge("on_freight", "landed_cost")
flow.add_edge("landed_cost", END)
graph = flow.compile()

INPUT = {"category": "Textiles", "value": 9000, "freight": 700}
