from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

from langchain_core.prompts import PromptTemplate
FACTS = []

def known():
    return "; ".join(FACTS)
PROMPT = PromptTemplate.from_template("{facts} | {q}").partial(facts=known)

def left(s):
    FACTS.append("customer is premium")
    return {"a": "noted"}

def right(s):
    return {"b": PROMPT.invoke({"q": s["text"]}).to_string()}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
