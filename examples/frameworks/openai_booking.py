"""OpenAI Agents: the tools of one turn share a context, while handoffs take turns. `quote` stands in for a service."""

import asyncio
from dataclasses import dataclass

from agents import Agent, RunContextWrapper, function_tool, handoff

DELAYS = {"flight": 0.0, "hotel": 0.0}


@dataclass
class Trip:
    last_booked: str = ""


async def quote(item: str) -> str:
    await asyncio.sleep(DELAYS[item])
    return f"{item} confirmed"


@function_tool
async def book_flight(wrapper: RunContextWrapper[Trip]) -> str:
    wrapper.context.last_booked = await quote("flight")
    return "done"


@function_tool
async def book_hotel(wrapper: RunContextWrapper[Trip]) -> str:
    wrapper.context.last_booked = await quote("hotel")
    return "done"


racing = Agent[Trip](name="planner", tools=[book_flight, book_hotel])

hotels = Agent[Trip](name="hotels", tools=[book_hotel])
flights = Agent[Trip](name="flights", tools=[book_flight], handoffs=[handoff(hotels)])
safe = Agent[Trip](name="triage", handoffs=[flights, hotels])
