from langgraph.graph import START, StateGraph
from pydantic import BaseModel

class Ticket(BaseModel):
    text: str
    priority: str = "normal"
    team: str = ""
    receipt: str = ""

def escalate(ticket):
    if "outage" in ticket.text.lower():
        ticket.priority = "urgent"

def classify(state: Ticket):
    escalate(state)
    team = "billing" if "invoice" in state.text else "platform"
    return state.model_copy(update={"team": team})

def acknowledge(state: Ticket):
    return {"receipt": f"{state.team}/{state.priority}"}

builder = StateGraph(Ticket)
builder.add_sequence([classify, acknowledge])
builder.add_edge(START, "classify")
graph = builder.compile()

if __name__ == "__main__":
    assert graph.invoke({"text": "Outage in EU"})["receipt"] == "platform/urgent"
