from langgraph.graph import START, StateGraph
from pydantic import BaseModel

class Trip(BaseModel):
    city: str
    nights: int = 2
    hotel_rate: int = 0
    flight_cost: int = 0
    budget: int = 0

def hotels(state: Trip):
    return {"hotel_rate": 90 if state.city == "Porto" else 140}

def flights(state: Trip):
    return {"flight_cost": 200}

def estimate(state: Trip):
    return {"budget": state.flight_cost + state.nights * state.hotel_rate}

b = StateGraph(Trip)
for fn in (hotels, flights, estimate):
    b.add_node(fn)
b.add_edge(START, "flights")
b.add_edge("flights", "hotels")
b.add_edge("flights", "estimate")
graph = b.compile()

if __name__ == "__main__":
    out = graph.invoke({"city": "Porto"})
    assert out["hotel_rate"] == 90 and out["budget"] == 200
