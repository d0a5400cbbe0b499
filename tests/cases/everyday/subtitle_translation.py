import asyncio
import logging
from dataclasses import dataclass, field

from langchain_core.language_models.fake_chat_models import ParrotFakeChatModel
from langchain_core.messages import HumanMessage
from langgraph.graph import END, START, StateGraph

logger = logging.getLogger(__name__)
model = ParrotFakeChatModel()

@dataclass
class State:
    lines: list[str]
    language: str
    translated: list[str] = field(default_factory=list)
    srt: str = ""

async def translate(state: State):
    limit = asyncio.Semaphore(2)

    async def one(line: str) -> str:
        async with limit:
            reply = await model.ainvoke([HumanMessage(content=f"Into {state.language}: {line}")])
        logger.debug("translated %d characters", len(line))
        return str(reply.content)

    return {"translated": await asyncio.gather(*[one(line) for line in state.lines])}

def number_cues(state: State):
    return {"srt": "\n\n".join(f"{n}\n{text}" for n, text in enumerate(state.translated, 1))}

workflow = StateGraph(State)
workflow.add_node("translate", translate)
workflow.add_node("number_cues", number_cues)
workflow.add_edge(START, "translate")
workflow.add_edge("translate", "number_cues")
workflow.add_edge("number_cues", END)
graph = workflow.compile()

INPUT = {"lines": ["Hello", "Come in", "Goodbye"], "language": "French"}
