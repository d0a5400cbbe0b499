from langgraph.graph import START, StateGraph
from pydantic import BaseModel, Field

class Invoice(BaseModel):
    lines: list[float] = Field(default_factory=list)
    subtotal: float = 0
    tax_amount: float = 0
    total: float = 0

def price_fields(lines):
    subtotal = sum(lines)
    fields = {"subtotal": subtotal}
    if subtotal > 50:
        fields["tax"] = subtotal * 0.2
    return fields

def price(state: Invoice):
    fields = price_fields(state.lines)
    fields["tax_amount"] = fields.pop("tax", 0)
    return fields

def finalize(state: Invoice):
    return {"total": state.subtotal + state.tax_amount}

graph = StateGraph(Invoice).add_sequence([price, finalize]).add_edge(START, "price").compile()

if __name__ == "__main__":
    assert graph.invoke({"lines": [60, 40]})["total"] == 120
