from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from runtime import runtime


def latest(old, new):
    return new


class State(TypedDict, total=False):
    text: str
    intent: Annotated[str, latest]
    mood: Annotated[str, latest]


def detect_intent(state):
    return {runtime.intent_key: f"refund ({runtime.model})"}


def detect_mood(state):
    return {runtime.mood_key: f"calm ({runtime.model})"}


builder = StateGraph(State)
builder.add_node("detect_intent", detect_intent)
builder.add_node("detect_mood", detect_mood)
builder.add_edge(START, "detect_intent")
builder.add_edge(START, "detect_mood")
builder.add_edge("detect_intent", END)
builder.add_edge("detect_mood", END)
graph = builder.compile()
