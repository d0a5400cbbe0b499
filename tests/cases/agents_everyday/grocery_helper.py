from langchain.agents import create_agent
from langchain.tools import ToolRuntime, tool
from langgraph.store.memory import InMemoryStore
from _scripted import scripted


@tool
def add_item(item: str, runtime: ToolRuntime) -> str:
    """Add an item to the household's shopping list."""
    saved = runtime.store.get(("household",), "list")
    items = saved.value["items"] if saved else []
    runtime.store.put(("household",), "list", {"items": sorted([*items, item])})
    return f"Added {item}."


model = scripted("shop", [("add_item", {"item": "milk"}), ("add_item", {"item": "eggs"})])
graph = create_agent(model, [add_item], system_prompt="Keep the shopping list.", store=InMemoryStore())
