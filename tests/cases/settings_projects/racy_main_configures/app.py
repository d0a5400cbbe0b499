import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from agents import Agent


class State(TypedDict, total=False):
    text: str
    identity: str
    sanctions: str
    audit: Annotated[list, operator.add]


builder = StateGraph(State)
builder.add_node("kyc", Agent("identity"))
builder.add_node("screening", Agent("sanctions"))
builder.add_edge(START, "kyc")
builder.add_edge(START, "screening")
builder.add_edge("kyc", END)
builder.add_edge("screening", END)
graph = builder.compile()
