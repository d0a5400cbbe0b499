import logging

from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, tools_condition

log = logging.getLogger("pantry")
CALORIES = {"oats": 389, "milk": 61}
ALLERGENS = {"oats": ["gluten"], "milk": ["lactose"]}

@tool
def calories(food: str) -> str:
    """Calories in 100 g of a food."""
    log.info("calorie lookup for %s", food)
    return str(CALORIES.get(food, "unknown"))

@tool
def allergens(food: str) -> str:
    """Known allergens of a food."""
    return ", ".join(ALLERGENS.get(food, [])) or "none"

def assistant(state: MessagesState):
    if not state["messages"] or state["messages"][-1].type == "tool":
        facts = [str(m.content) for m in state["messages"] if m.type == "tool"]
        return {"messages": [AIMessage(content=" / ".join(facts))]}
    food = str(state["messages"][-1].content).strip().lower()
    calls = [
        {"name": "calories", "args": {"food": food}, "id": "c1"},
        {"name": "allergens", "args": {"food": food}, "id": "c2"},
    ]
    return {"messages": [AIMessage(content="", tool_calls=calls)]}

builder = StateGraph(MessagesState)
builder.add_node("assistant", assistant)
builder.add_node("tools", ToolNode([calories, allergens]))
builder.add_edge(START, "assistant")
builder.add_conditional_edges("assistant", tools_condition)
builder.add_edge("tools", "assistant")
graph = builder.compile()

INPUT = {"messages": [{"role": "user", "content": "Oats"}]}
