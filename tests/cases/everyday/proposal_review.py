from typing import TypedDict

from langchain_core.language_models.fake_chat_models import ParrotFakeChatModel
from langgraph.graph import START, StateGraph

class State(TypedDict):
    proposal: str
    legal_view: str
    finance_view: str

class ReviewPanel:
    def __init__(self, llm):
        self.llm = llm
        self.persona = "a generalist"

    def _ask(self, text: str) -> str:
        return self.llm.invoke(f"As {self.persona}, review: {text}").content

    def legal(self, state: State):
        self.persona = "a lawyer"
        return {"legal_view": self._ask(state["proposal"])}

    def finance(self, state: State):
        self.persona = "an accountant"
        return {"finance_view": self._ask(state["proposal"])}

    def build(self):
        flow = StateGraph(State)
        flow.add_node("legal", self.legal)
        flow.add_node("finance", self.finance)
        flow.add_edge(START, "legal")
        flow.add_edge(START, "finance")
        return flow.compile()

graph = ReviewPanel(ParrotFakeChatModel()).build()

INPUT = {"proposal": "Lease a second warehouse."}
