import re
from typing import TypedDict

from langgraph.graph import END, START, StateGraph

class Masker:
    aliases: dict[str, str] = {}

    def alias(self, match: re.Match) -> str:
        name = match.group(0)
        return self.aliases.setdefault(name, f"PERSON_{len(self.aliases) + 1}")

    def mask(self, text: str) -> str:
        return re.sub(r"\b(?:Dr|Mr|Ms) [A-Z]\w+", self.alias, text)

class State(TypedDict):
    referral: str
    discharge: str

def mask_referral(state: State):
    return {"referral": Masker().mask(state["referral"])}

def mask_discharge(state: State):
    return {"discharge": Masker().mask(state["discharge"])}

workflow = StateGraph(State)
workflow.add_node("mask_referral", mask_referral)
workflow.add_node("mask_discharge", mask_discharge)
workflow.add_edge(START, "mask_referral")
workflow.add_edge(START, "mask_discharge")
workflow.add_edge("mask_referral", END)
workflow.add_edge("mask_discharge", END)
graph = workflow.compile()

INPUT = {"referral": "Sent by Dr Okafor", "discharge": "Signed by Dr Lind"}
