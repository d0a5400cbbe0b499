import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

class Offer(TypedDict):
    site: str
    price: int

class Request(TypedDict):
    nights: int

class Answer(TypedDict):
    pick: str

class State(Request, Answer):
    offers: Annotated[list[Offer], operator.add]

def ask_direct(state: State):
    return {"offers": [{"site": "direct", "price": 90 * state["nights"]}]}

def ask_agency(state: State):
    return {"offers": [{"site": "agency", "price": 80 * state["nights"] + 30}]}

def choose(state: State):
    ranked = sorted(state["offers"], key=lambda offer: offer["price"])
    return {"pick": ranked[0]["site"]}

workflow = StateGraph(State, input_schema=Request, output_schema=Answer)
workflow.add_node("ask_direct", ask_direct)
workflow.add_node("ask_agency", ask_agency)
workflow.add_node("choose", choose)
workflow.add_edge(START, "ask_direct")
workflow.add_edge(START, "ask_agency")
workflow.add_edge(["ask_direct", "ask_agency"], "choose")
workflow.add_edge("choose", END)
graph = workflow.compile()

INPUT = {"nights": 3}
