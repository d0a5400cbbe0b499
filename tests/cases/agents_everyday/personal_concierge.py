from functools import lru_cache
from langchain.agents import create_agent
from langchain.agents.middleware import after_agent
from langchain.tools import ToolRuntime, tool
from langgraph.store.memory import InMemoryStore
from _scripted import scripted

store = InMemoryStore()
store.put(("profile",), "diet", {"value": "vegetarian"})


@lru_cache(maxsize=64)
def normalise(place: str) -> str:
    return place.strip().title()


@tool
def restaurants(area: str) -> str:
    """List restaurants in an area."""
    return f"The Green Fork, {normalise(area)}"


dining_agent = create_agent(scripted("dining", [("restaurants", {"area": "soho"})]), [restaurants])


@tool
def ask_dining(request: str, runtime: ToolRuntime) -> str:
    """Ask the dining specialist."""
    diet = runtime.store.get(("profile",), "diet")
    question = f"{request} (diet: {diet.value['value'] if diet else 'any'})"
    return dining_agent.invoke({"messages": [("user", question)]})["messages"][-1].text


@after_agent
def remember(state, runtime):
    runtime.store.put(("profile",), "last_answer", {"value": state["messages"][-1].text})


model = scripted("concierge", [("ask_dining", {"request": "lunch"}), ("ask_dining", {"request": "dinner"})])
graph = create_agent(model, [ask_dining], middleware=[remember], store=store)
