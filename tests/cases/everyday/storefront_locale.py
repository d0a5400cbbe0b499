from dataclasses import dataclass
from typing import TypedDict

from langchain_core.runnables import RunnableConfig
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime

@dataclass
class Context:
    currency: str = "EUR"
    vat_percent: int = 20

class State(TypedDict):
    product: str
    net_cents: int
    price_label: str
    banner: str

GREETINGS = {"en": "New in", "de": "Neu"}

def label_price(state: State, runtime: Runtime[Context]):
    context = runtime.context or Context()
    gross = state["net_cents"] * (100 + context.vat_percent) // 100
    whole, cents = divmod(gross, 100)
    return {"price_label": f"{whole}.{cents:02d} {context.currency}"}

def write_banner(state: State, config: RunnableConfig):
    language = config.get("configurable", {}).get("language", "en")
    return {"banner": f"{GREETINGS.get(language, 'New')}: {state['product']}"}

flow = StateGraph(State, context_schema=Context)
flow.add_node("label_price", label_price)
flow.add_node("write_banner", write_banner)
flow.add_edge(START, "label_price")
flow.add_edge(START, "write_banner")
flow.add_edge("label_price", END)
flow.add_edge("write_banner", END)
graph = flow.compile()

INPUT = {"product": "Kettle", "net_cents": 2499}
