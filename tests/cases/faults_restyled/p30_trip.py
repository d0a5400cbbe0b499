from langgraph.graph import START, StateGraph
from pydantic import BaseModel

class Request(BaseModel):
    city: str

class Trip(Request):
    forecast: str = ""
    hotel: str = ""
    packing: str = ""
    plan: str = ""

def weather(state: Trip):
    return {"forecast": "rain" if state.city == "Bergen" else "sun"}

def lodging(state: Trip):
    return {"hotel": state.city + " Inn"}

def pack(state: Trip):
    return {"packing": "umbrella" if state.forecast == "rain" else "hat"}

def itinerary(state: Trip):
    return {"plan": f"{state.hotel}: bring {state.packing}"}

builder = StateGraph(Trip, input_schema=Request)
for node in (weather, lodging, pack, itinerary):
    builder.add_node(node)
for name in ["weather", "lodging", "pack"]:
    builder.add_edge(START, name)
builder.add_edge(["weather", "lodging", "pack"], "itinerary")
graph = builder.compile()

if __name__ == "__main__":
    assert graph.invoke({"city": "Bergen"})["plan"].endswith("hat")
