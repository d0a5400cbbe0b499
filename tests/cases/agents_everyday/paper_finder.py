import operator
from typing import Annotated
from langchain.agents import AgentState, create_agent
from langchain.agents.middleware import after_agent
from langchain.messages import ToolMessage
from langchain.tools import ToolRuntime, tool
from langgraph.types import Command
from _scripted import scripted


class State(AgentState):
    citations: Annotated[list[str], operator.add]
    bibliography: str


@tool
def cite(title: str, runtime: ToolRuntime) -> Command:
    """Add a paper to the bibliography."""
    if title in runtime.state.get("citations", []):
        return Command(update={"messages": [ToolMessage("Already cited.", tool_call_id=runtime.tool_call_id)]})
    return Command(update={"citations": [title], "messages": [ToolMessage(f"Cited {title}.", tool_call_id=runtime.tool_call_id)]})


@after_agent(state_schema=State)
def format_bibliography(state, runtime):
    return {"bibliography": "\n".join(f"[{i}] {t}" for i, t in enumerate(state.get("citations", []), 1))}


model = scripted("papers", [("cite", {"title": "Pregel"}), ("cite", {"title": "MapReduce"})])
graph = create_agent(model, [cite], state_schema=State, middleware=[format_bibliography])
