import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    ticker: str
    price: int
    filings: list[str]
    insight: str
    reports: Annotated[list[str], operator.add]

def prices(state: State):
    return {"price": 10 * len(state["ticker"])}

def filings(state: State):
    return {"filings": ["10-K", "10-Q"]}

def analyze(state: State):
    return {"insight": state["filings"][0]}

def compose(state: State):
    return {"reports": [f"{state['price']} {state['insight']}"]}

b = StateGraph(State)
for fn in (prices, filings, analyze):
    b.add_node(fn)
b.add_node(compose, defer=True)
for src, dst in [(START, "prices"), (START, "filings"), ("filings", "analyze"),
                 ("prices", "compose"), ("analyze", "compose"), ("compose", END)]:
    b.add_edge(src, dst)
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"ticker": "AB"})["reports"] == ["20 10-K"]
