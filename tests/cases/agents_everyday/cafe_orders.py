from dataclasses import dataclass, field
from langchain.agents import create_agent
from langchain.agents.middleware import ModelRequest, dynamic_prompt
from langchain.tools import ToolRuntime, tool
from _scripted import scripted


@dataclass
class Context:
    customer: str = "guest"
    basket: list[str] = field(default_factory=list)


@tool
def order(drink: str, runtime: ToolRuntime[Context]) -> str:
    """Put a drink on the order."""
    runtime.context.basket.append(drink)
    return f"One {drink}."


@tool
def receipt(runtime: ToolRuntime[Context]) -> str:
    """Print the receipt."""
    return ", ".join(runtime.context.basket)


@dynamic_prompt
def greeting(request: ModelRequest) -> str:
    return f"You are taking the order of {request.runtime.context.customer}."


model = scripted("cafe", [("order", {"drink": "tea"}), ("order", {"drink": "mocha"})], [("receipt", {})])
graph = create_agent(model, [order, receipt], middleware=[greeting], context_schema=Context)
