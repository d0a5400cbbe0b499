from langgraph.graph import START, StateGraph
from pydantic import BaseModel

class Lead(BaseModel):
    employees: int
    tier: str = "small"
    discount: int = 0
    offer: str = ""

def promote(lead: Lead):
    lead.tier = "enterprise"
    lead.discount = 15

def score(state: Lead):
    if state.employees > 500:
        promote(state)
    return state.model_dump(include={"tier", "discount"})

def pitch(state: Lead):
    state.offer = f"{state.tier}:{state.discount}"
    return state

b = StateGraph(Lead)
b.add_sequence([score, pitch])
b.add_edge(START, "score")
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"employees": 900})["offer"] == "enterprise:15"
    assert graph.invoke({"employees": 9})["offer"] == "small:0"
