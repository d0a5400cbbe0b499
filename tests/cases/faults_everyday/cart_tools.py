from typing import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    calls: list[dict]
    cart: list[str]

def add_item(state, item):
    return {"cart": state["cart"] + [item]}

def plan(state: State):
    return {"calls": [{"item": "tea"}, {"item": "milk"}]}

def run_tools(state: State):
    update = {}
    for call in state["calls"]:
        update.update(add_item(state, call["item"]))
    return update

b = StateGraph(State)
b.add_sequence([plan, run_tools])
b.add_edge(START, "plan")
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"cart": []})["cart"] == ["milk"]
