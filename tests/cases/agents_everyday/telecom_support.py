from langchain.agents import create_agent
from langchain.agents.middleware import after_model
from langchain.tools import tool
from langgraph_swarm import create_handoff_tool, create_swarm
from _scripted import scripted

SUBSCRIPTION = {"plan": "basic"}


@tool
def change_plan(plan: str) -> str:
    """Move the customer to another plan."""
    previous = SUBSCRIPTION["plan"]
    SUBSCRIPTION["plan"] = plan
    return f"Changed from {previous} to {plan}."


@tool
def current_plan() -> str:
    """Show the customer's plan."""
    return SUBSCRIPTION["plan"]


@after_model
def one_action(state, runtime):
    last = state["messages"][-1]
    if len(last.tool_calls) <= 1:
        return None
    return {"messages": [last.model_copy(update={"tool_calls": last.tool_calls[:1]})]}


support = create_agent(
    scripted("support", [("transfer_to_sales", {}), ("current_plan", {})]),
    [current_plan, create_handoff_tool(agent_name="sales")],
    middleware=[one_action],
    name="support",
)
sales = create_agent(
    scripted("sales", [("change_plan", {"plan": "plus"}), ("change_plan", {"plan": "max"})]),
    [change_plan, create_handoff_tool(agent_name="support")],
    middleware=[one_action],
    name="sales",
)
graph = create_swarm([support, sales], default_active_agent="support").compile()
