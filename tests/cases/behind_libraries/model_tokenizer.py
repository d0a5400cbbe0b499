from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

from langchain_core.language_models import FakeListChatModel
VOCAB = {}

def encode(text):
    return [VOCAB.setdefault(word, len(VOCAB)) for word in text.split()]
MODEL = FakeListChatModel(responses=["ok"], custom_get_token_ids=encode)

def left(s):
    return {"a": MODEL.get_token_ids(s["text"])}

def right(s):
    return {"b": MODEL.get_token_ids("shipping times")}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
