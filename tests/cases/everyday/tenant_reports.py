import asyncio
import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

current_tenant = ""

class State(TypedDict):
    tenants: list[str]
    reports: Annotated[dict[str, str], operator.or_]

async def open_session(tenant: str) -> None:
    global current_tenant
    current_tenant = tenant
    await asyncio.sleep(0.001)

async def run_report(name: str) -> str:
    return f"{name} for {current_tenant}"

def per_tenant(state: State):
    return [Send("monthly", {"tenant": tenant}) for tenant in sorted(set(state["tenants"]))]

async def monthly(task: dict):
    await asyncio.sleep(0.001)  # stay under the rate limit
    await open_session(task["tenant"])
    return {"reports": {task["tenant"]: await run_report("monthly usage")}}

workflow = StateGraph(State)
workflow.add_node("monthly", monthly)
workflow.add_conditional_edges(START, per_tenant, ["monthly"])
workflow.add_edge("monthly", END)
graph = workflow.compile()

INPUT = {"tenants": ["north", "south"]}
