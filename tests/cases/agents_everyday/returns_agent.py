from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import ToolCallLimitMiddleware
from langchain.messages import ToolMessage
from langchain.tools import ToolRuntime, tool
from langgraph.types import Command
from _scripted import scripted

ORDERS = {"A1": "kettle, delivered", "B2": "lamp, delivered"}


class State(AgentState):
    refunded_order: str


@tool
def order_status(order_id: str) -> str:
    """Look up an order."""
    return ORDERS.get(order_id, "Unknown order.")


@tool
def refund(order_id: str, runtime: ToolRuntime) -> Command:
    """Refund an order."""
    return Command(update={"refunded_order": order_id, "messages": [ToolMessage("Refunded.", tool_call_id=runtime.tool_call_id)]})


model = scripted("returns", [("refund", {"order_id": "A1"}), ("order_status", {"order_id": "B2"}), ("refund", {"order_id": "B2"})])
graph = create_agent(
    model, [order_status, refund], state_schema=State, middleware=[ToolCallLimitMiddleware(tool_name="refund", run_limit=1)]
)
