from dataclasses import dataclass

from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

class Bid(BaseModel):
    bidder: str
    amount: int

@dataclass
class State:
    bids: list[Bid]
    winner: str = ""
    opened_by: str = ""

def rank_bids(bids: list[Bid]) -> list[Bid]:
    bids.sort(key=lambda bid: (-bid.amount, bid.bidder))
    return bids

def find_winner(state: State):
    ranked = rank_bids(state.bids)
    return {"winner": ranked[0].bidder if ranked else ""}

def find_opener(state: State):
    return {"opened_by": state.bids[0].bidder if state.bids else ""}

builder = StateGraph(State)
builder.add_node("find_winner", find_winner)
builder.add_node("find_opener", find_opener)
builder.add_edge(START, "find_winner")
builder.add_edge(START, "find_opener")
builder.add_edge("find_winner", END)
builder.add_edge("find_opener", END)
graph = builder.compile()

INPUT = {"bids": [Bid(bidder="Lee", amount=40), Bid(bidder="Max", amount=75)]}
