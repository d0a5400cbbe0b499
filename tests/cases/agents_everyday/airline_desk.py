from langchain.agents import create_agent
from langgraph_swarm import create_handoff_tool, create_swarm
from _scripted import scripted

triage = create_agent(
    scripted("triage", [("transfer_to_flights", {}), ("transfer_to_baggage", {})]),
    [create_handoff_tool(agent_name="flights"), create_handoff_tool(agent_name="baggage")],
    system_prompt="Send the passenger to the right desk.",
    name="triage",
)
flights = create_agent(scripted("flights"), [create_handoff_tool(agent_name="triage")], name="flights")
baggage = create_agent(scripted("baggage"), [create_handoff_tool(agent_name="triage")], name="baggage")
graph = create_swarm([triage, flights, baggage], default_active_agent="triage").compile()
