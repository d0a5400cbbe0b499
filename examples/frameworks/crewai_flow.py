"""CrewAI Flows: two listeners run together on one `self.state`. `ask` stands in for a model."""

import asyncio

from crewai.flow.flow import Flow, and_, listen, start
from pydantic import BaseModel

DELAYS = {"web": 0.0, "news": 0.0}


async def ask(source: str, topic: str) -> str:
    await asyncio.sleep(DELAYS[source])
    return f"{source} on {topic}"


class Research(BaseModel):
    topic: str = ""
    found: list[str] = []
    by_source: dict[str, str] = {}
    summary: str = ""


class Racing(Flow[Research]):
    @start()
    def plan(self):
        self.state.topic = "tides"

    @listen(plan)
    async def web(self):
        self.state.found.append(await ask("web", self.state.topic))

    @listen(plan)
    async def news(self):
        self.state.found.append(await ask("news", self.state.topic))

    @listen(and_(web, news))
    def summarise(self):
        self.state.summary = "; ".join(self.state.found)


class Safe(Flow[Research]):
    @start()
    def plan(self):
        self.state.topic = "tides"

    @listen(plan)
    async def web(self):
        self.state.by_source["web"] = await ask("web", self.state.topic)

    @listen(plan)
    async def news(self):
        self.state.by_source["news"] = await ask("news", self.state.topic)

    @listen(and_(web, news))
    def summarise(self):
        self.state.summary = "; ".join(sorted(self.state.by_source.values()))
