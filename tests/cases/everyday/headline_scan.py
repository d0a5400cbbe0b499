import asyncio
from typing import TypedDict

from langgraph.graph import END, START, StateGraph

class NewsClient:
    async def latest(self, topic: str) -> str:
        await asyncio.sleep(0.001)
        return f"Top story on {topic}"

client = NewsClient()

class State(TypedDict):
    topics: list[str]
    headlines: list[str]
    briefing: str

async def collect(state: State):
    found: list[str] = []

    async def pull(topic: str) -> None:
        story = await client.latest(topic)
        if story:
            found.append(story)

    await asyncio.gather(*(pull(topic) for topic in state["topics"]))
    return {"headlines": found}

def brief(state: State):
    return {"briefing": "; ".join(state["headlines"][:5])}

workflow = StateGraph(State)
workflow.add_node("collect", collect)
workflow.add_node("brief", brief)
workflow.add_edge(START, "collect")
workflow.add_edge("collect", "brief")
workflow.add_edge("brief", END)
graph = workflow.compile()

INPUT = {"topics": ["energy", "rates", "shipping"]}
