import operator
from typing import Annotated

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send
from pydantic import BaseModel

class Receipt(BaseModel):
    vendor: str
    amount: float
    rate: float = 1.0

class State(BaseModel):
    receipts: list[Receipt]
    total: Annotated[float, operator.add] = 0.0
    needs_approval: bool = False

def dispatch(state: State):
    return [Send("convert", receipt) for receipt in state.receipts]

def convert(receipt: Receipt):
    return {"total": receipt.amount * receipt.rate}

def review(state: State):
    return {"needs_approval": state.total > 500}

workflow = StateGraph(State)
workflow.add_node("convert", convert)
workflow.add_node("review", review)
workflow.add_conditional_edges(START, dispatch, ["convert"])
workflow.add_edge("convert", "review")
workflow.add_edge("review", END)
graph = workflow.compile()

INPUT = {"receipts": [{"vendor": "a", "amount": 0.1}, {"vendor": "b", "amount": 0.2}, {"vendor": "c", "amount": 0.3}]}
