from langgraph.graph import START, StateGraph
from pydantic import BaseModel

class Event(BaseModel):
    guests: int
    venue_cost: int = 0
    meal_price: int = 0
    invitation: str = ""
    budget: int = 0

def venue(state: Event):
    return {"venue_cost": 500}

def catering(state: Event):
    return {"meal_price": 20 if state.venue_cost > 300 else 30}

def invite(state: Event):
    return {"invitation": f"{state.guests} seats, venue {state.venue_cost}"}

def estimate(state: Event):
    return {"budget": state.venue_cost + state.guests * state.meal_price}

b = StateGraph(Event)
for fn in (venue, catering, invite, estimate):
    b.add_node(fn)
b.add_edge(START, "venue")
for name in ("catering", "invite"):
    b.add_edge("venue", name)
    b.add_edge(name, "estimate")
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"guests": 10})["budget"] == 700
