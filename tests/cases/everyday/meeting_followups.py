import threading
from functools import wraps
from typing import TypedDict

from langchain_core.language_models.fake_chat_models import ParrotFakeChatModel
from langgraph.graph import END, START, StateGraph

model = ParrotFakeChatModel()
usage = {"characters": 0}
usage_lock = threading.Lock()

class State(TypedDict):
    minutes: str
    actions: str
    decisions: str
    characters_used: int

def metered(node):
    @wraps(node)
    def wrapper(state):
        with usage_lock:
            usage["characters"] += len(state["minutes"])
        return node(state)
    return wrapper

@metered
def list_actions(state: State):
    return {"actions": model.invoke(f"Action items in: {state['minutes']}").content}

@metered
def list_decisions(state: State):
    return {"decisions": model.invoke(f"Decisions in: {state['minutes']}").content}

def close(state: State):
    return {"characters_used": usage["characters"]}

workflow = StateGraph(State)
workflow.add_node("list_actions", list_actions)
workflow.add_node("list_decisions", list_decisions)
workflow.add_node("close", close)
workflow.add_edge(START, "list_actions")
workflow.add_edge(START, "list_decisions")
workflow.add_edge(["list_actions", "list_decisions"], "close")
workflow.add_edge("close", END)
graph = workflow.compile()

INPUT = {"minutes": "Kim will book the venue."}
