from typing import TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import Command

class State(TypedDict):
    amount: int
    outcome: str

def assess(state: State):
    target = "adjuster" if state["amount"] > 1000 else "auto_pay"
    return Command(goto=target, graph=Command.PARENT)

intake = StateGraph(State)
intake.add_node(assess)
intake.add_edge(START, "assess")

def adjuster(state: State):
    return {"outcome": "manual"}

def auto_pay(state: State):
    return {"outcome": "paid"}

b = StateGraph(State)
b.add_node("intake", intake.compile())
b.add_node(adjuster)
b.add_node(auto_pay)
b.add_edge(START, "intake")
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"amount": 5000})["outcome"] == "manual"
    assert graph.invoke({"amount": 5})["outcome"] == "paid"
