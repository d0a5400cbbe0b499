from typing import Literal
from langgraph.graph import START, StateGraph
from pydantic import BaseModel

class Ticket(BaseModel):
    text: str
    category: str = ""
    priority: str = "normal"
    response: str = ""

def classify(state: Ticket):
    return {"category": "outage" if "down" in state.text else "question"}

def escalate(ticket: Ticket):
    ticket.priority = "urgent"

def route(state: Ticket) -> Literal["on_call", "helpdesk"]:
    if state.category == "outage":
        escalate(state)
        return "on_call"
    return "helpdesk"

def on_call(state: Ticket):
    return {"response": f"Paged as {state.priority}"}

def helpdesk(state: Ticket):
    return {"response": f"Queued as {state.priority}"}

b = StateGraph(Ticket)
for fn in (classify, on_call, helpdesk):
    b.add_node(fn)
b.add_edge(START, "classify")
b.add_conditional_edges("classify", route)
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"text": "site down"})["response"] == "Paged as normal"
