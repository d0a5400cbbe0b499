from typing import TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.store.base import BaseStore
from langgraph.store.memory import InMemoryStore

NAMESPACE = ("loyalty", "balances")

class State(TypedDict):
    member: str
    spend: int
    referrals: int

def credit(store: BaseStore, member: str, points: int) -> None:
    item = store.get(NAMESPACE, member)
    balance = item.value["points"] if item else 0
    store.put(NAMESPACE, member, {"points": balance + points})

def reward_purchase(state: State, *, store: BaseStore):
    credit(store, state["member"], state["spend"] // 10)
    return {}

def reward_referrals(state: State, *, store: BaseStore):
    credit(store, state["member"], 50 * state["referrals"])
    return {}

workflow = StateGraph(State)
workflow.add_node("reward_purchase", reward_purchase)
workflow.add_node("reward_referrals", reward_referrals)
workflow.add_edge(START, "reward_purchase")
workflow.add_edge(START, "reward_referrals")
workflow.add_edge("reward_purchase", END)
workflow.add_edge("reward_referrals", END)
graph = workflow.compile(store=InMemoryStore())

INPUT = {"member": "m1", "spend": 240, "referrals": 2}
