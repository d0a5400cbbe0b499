import logging
from typing import TypedDict

from langchain_core.language_models.fake_chat_models import ParrotFakeChatModel
from langchain_core.messages import HumanMessage, SystemMessage
from langgraph.graph import END, START, StateGraph

logger = logging.getLogger(__name__)

class State(TypedDict):
    resume: str
    skills: str
    experience: str

class Screener:
    def __init__(self, llm):
        self.llm = llm
        self.calls = 0
        self.asked: list[str] = []

    def _ask(self, aspect: str, resume: str) -> str:
        self.calls += 1
        self.asked.append(aspect)
        logger.info("model call %d (%s)", self.calls, aspect)
        return self.llm.invoke([SystemMessage(content="You screen resumes."), HumanMessage(content=f"{aspect}: {resume}")]).content

    def rate_skills(self, state: State):
        return {"skills": self._ask("skills", state["resume"])}

    def rate_experience(self, state: State):
        return {"experience": self._ask("experience", state["resume"])}

screener = Screener(ParrotFakeChatModel())
workflow = StateGraph(State)
workflow.add_node("rate_skills", screener.rate_skills)
workflow.add_node("rate_experience", screener.rate_experience)
for node in ("rate_skills", "rate_experience"):
    workflow.add_edge(START, node)
    workflow.add_edge(node, END)
graph = workflow.compile()

INPUT = {"resume": "Six years of SQL."}
