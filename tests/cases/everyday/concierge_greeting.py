import re
from typing import TypedDict

from langgraph.config import get_store
from langgraph.graph import END, START, StateGraph
from langgraph.store.memory import InMemoryStore

class State(TypedDict):
    guest: str
    message: str
    reply: str

def remember(state: State):
    match = re.search(r"I prefer ([\w ]+)", state["message"])
    if match:
        get_store().put(("preferences",), state["guest"], {"likes": match.group(1)})
    return {}

def respond(state: State):
    known = [item.value["likes"] for item in get_store().search(("preferences",)) if item.key == state["guest"]]
    if known:
        return {"reply": f"Welcome back. We have noted: {known[0]}."}
    return {"reply": "Welcome. Tell us what you like."}

workflow = StateGraph(State)
workflow.add_node("remember", remember)
workflow.add_node("respond", respond)
workflow.add_edge(START, "remember")
workflow.add_edge(START, "respond")
workflow.add_edge("remember", END)
workflow.add_edge("respond", END)
graph = workflow.compile(store=InMemoryStore())

INPUT = {"guest": "g4", "message": "I prefer a quiet room"}
