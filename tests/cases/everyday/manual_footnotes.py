import re
from typing import TypedDict

from langgraph.graph import END, START, StateGraph

class Footnoter:
    pattern = re.compile(r"\[\[(.+?)\]\]")

    def __init__(self):
        self.notes: list[str] = []

    def _replace(self, match: re.Match) -> str:
        self.notes.append(match.group(1))
        return f"[{len(self.notes)}]"

    def render(self, text: str) -> str:
        body = self.pattern.sub(self._replace, text)
        return "\n".join([body, *(f"{n}. {note}" for n, note in enumerate(self.notes, 1))])

class State(TypedDict):
    setup: str
    care: str
    booklet: str

def format_setup(state: State):
    return {"setup": Footnoter().render(state["setup"])}

def format_care(state: State):
    return {"care": Footnoter().render(state["care"])}

def collate(state: State):
    return {"booklet": f"{state['setup']}\n---\n{state['care']}"}

workflow = StateGraph(State)
workflow.add_node("format_setup", format_setup)
workflow.add_node("format_care", format_care)
workflow.add_node("collate", collate)
workflow.add_edge(START, "format_setup")
workflow.add_edge(START, "format_care")
workflow.add_edge("format_setup", "collate")
workflow.add_edge("format_care", "collate")
workflow.add_edge("collate", END)
graph = workflow.compile()

INPUT = {"setup": "Plug in [[230 V]]", "care": "Wipe [[no solvents]] weekly"}
