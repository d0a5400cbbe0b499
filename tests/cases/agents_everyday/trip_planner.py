from typing import Annotated
from langchain_core.messages import ToolMessage
from langchain_core.tools import InjectedToolCallId, tool
from langgraph.prebuilt import create_react_agent
from langgraph.prebuilt.chat_agent_executor import AgentState
from langgraph.types import Command
from _scripted import scripted


class TripState(AgentState):
    destination: str


@tool
def choose_destination(city: str, call_id: Annotated[str, InjectedToolCallId]) -> Command:
    """Record where the traveller is going."""
    return Command(update={"destination": city, "messages": [ToolMessage(f"Going to {city}.", tool_call_id=call_id)]})


def prompt(state: TripState):
    text = f"Plan a trip. Call one tool at a time. Destination: {state.get('destination', 'undecided')}."
    return [{"role": "system", "content": text}, *state["messages"]]


model = scripted("trip", [("choose_destination", {"city": "Rome"}), ("choose_destination", {"city": "Oslo"})])
graph = create_react_agent(model, [choose_destination], prompt=prompt, state_schema=TripState)
