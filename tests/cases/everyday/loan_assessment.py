import re
from typing import TypedDict

from langgraph.graph import START, StateGraph

class Application(TypedDict):
    income: int
    debts: list[int]
    document: str

class CreditResult(TypedDict):
    affordable: bool

class IdentityResult(TypedDict):
    verified: bool

class CreditState(Application, CreditResult):
    owed: int

class State(Application, CreditResult, IdentityResult):
    decision: str

credit = StateGraph(CreditState, input_schema=Application, output_schema=CreditResult)
credit.add_node("total", lambda s: {"owed": sum(s["debts"])})
credit.add_node("ratio", lambda s: {"affordable": s["owed"] * 3 < s["income"]})
credit.add_edge(START, "total")
credit.add_edge("total", "ratio")

def check_document(state: Application):
    return {"verified": bool(re.fullmatch(r"[A-Z]{2}\d{6}", state["document"]))}

identity = StateGraph(Application, output_schema=IdentityResult)
identity.add_node(check_document)
identity.add_edge(START, "check_document")

def decide(state: State):
    return {"decision": "approve" if state["affordable"] and state["verified"] else "refer"}

builder = StateGraph(State)
builder.add_node("credit", credit.compile())
builder.add_node("identity", identity.compile())
builder.add_node(decide)
builder.add_edge(START, "credit")
builder.add_edge(START, "identity")
builder.add_edge(["credit", "identity"], "decide")
graph = builder.compile()

INPUT = {"income": 60000, "debts": [4000, 2500], "document": "AB123456"}
