import itertools
from langchain_core.tools import tool
from langgraph.prebuilt import create_react_agent
from langgraph_supervisor import create_supervisor
from _scripted import scripted

ticket_numbers = itertools.count(1001)


@tool
def open_ticket(summary: str) -> str:
    """Open a ticket for a problem."""
    return f"IT-{next(ticket_numbers)}: {summary}"


@tool
def search_faq(question: str) -> str:
    """Search the FAQ."""
    return "Use the reset portal." if "password" in question.lower() else "No match."


tickets = create_react_agent(
    scripted("tickets", [("open_ticket", {"summary": "VPN down"}), ("open_ticket", {"summary": "Printer jam"})]),
    [open_ticket],
    name="tickets",
)
faq = create_react_agent(scripted("faq"), [search_faq], name="faq")
graph = create_supervisor(
    [tickets, faq], model=scripted("boss", [("transfer_to_tickets", {})]), output_mode="full_history", add_handoff_back_messages=False
).compile()
