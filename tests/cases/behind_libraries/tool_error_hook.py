"""A tool built in a node has an error hook that marks the service as degraded."""
from typing import TypedDict
from langchain_core.tools import StructuredTool, ToolException

from langgraph.graph import END, START, StateGraph

HEALTH = {"inventory": "ok"}


def mark_degraded(error):
    HEALTH["inventory"] = "degraded"
    return f"unavailable: {error}"


class State(TypedDict, total=False):
    sku: str
    stock: str
    banner: str


def check_stock(state):
    def lookup(sku: str) -> str:
        """Look up the stock of a product."""
        if not sku.startswith("SKU-"):
            raise ToolException("unknown product")
        return "in stock"

    stock_tool = StructuredTool.from_function(lookup, handle_tool_error=mark_degraded)
    return {"stock": stock_tool.invoke({"sku": state["sku"]})}


def status_banner(state):
    return {"banner": "inventory is " + HEALTH["inventory"]}


builder = StateGraph(State)
builder.add_node("check_stock", check_stock)
builder.add_node("status_banner", status_banner)
builder.add_edge(START, "check_stock")
builder.add_edge(START, "status_banner")
builder.add_edge("check_stock", END)
builder.add_edge("status_banner", END)
graph = builder.compile()

INPUT = {"sku": "42"}
