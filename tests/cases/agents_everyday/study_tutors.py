from langchain_core.messages import AIMessage
from langchain_core.tools import tool
from langgraph.prebuilt import create_react_agent
from langgraph_supervisor import create_supervisor
from _scripted import scripted

GLOSSARY = {"atom": "the smallest unit of an element"}


@tool
def add(a: int, b: int) -> int:
    """Add two numbers."""
    return a + b


@tool
def define(term: str) -> str:
    """Define a term."""
    return GLOSSARY.get(term, "Not in the glossary.")


def first_choice(state):
    last = state["messages"][-1]
    if len(last.tool_calls) > 1:
        return {"messages": [AIMessage(last.content, id=last.id, name=last.name, tool_calls=last.tool_calls[:1])]}
    return {}


maths = create_react_agent(scripted("maths", [("add", {"a": 1, "b": 2}), ("add", {"a": 3, "b": 4})]), [add], name="maths")
science = create_react_agent(scripted("science", [("define", {"term": "atom"})]), [define], name="science")
graph = create_supervisor(
    [maths, science],
    model=scripted("head", [("transfer_to_maths", {}), ("transfer_to_science", {})], [("transfer_to_science", {})]),
    post_model_hook=first_choice,
    add_handoff_back_messages=False,
).compile()
