from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

from langchain_core.prompts import ChatPromptTemplate
from langchain_core.messages import SystemMessage
PROMPT = ChatPromptTemplate.from_messages([SystemMessage("Be brief."), ("human", "{q}")])

def left(s):
    messages = PROMPT.format_messages(q=s["text"])
    messages[0].content += " Answer in French."
    return {"a": messages[0].content}

def right(s):
    return {"b": PROMPT.format_messages(q=s["text"])[0].content}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
