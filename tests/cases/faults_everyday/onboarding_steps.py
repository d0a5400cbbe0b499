import operator
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    name: str
    log: Annotated[list[str], operator.add]

def step(label):
    def node(state: State):
        return {"log": [f"{label} {state['name']}"]}
    return node

t = StateGraph(State)
t.add_sequence([("laptop", step("laptop")), ("badge", step("badge"))])
t.add_edge(START, "laptop")
equipment = t.compile()

def equip(state: State):
    result = equipment.invoke(state)
    return {"log": result["log"][len(state["log"]):]}

b = StateGraph(State)
b.add_sequence([("hire", step("hire")), equip, ("welcome", step("welcome"))])
b.add_edge(START, "hire")
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"name": "A"})["log"] == ["hire A", "laptop A", "badge A", "welcome A"]
