from typing import Any, TypedDict
from langgraph.graph import StateGraph, START
from langchain_core.prompts import ChatPromptTemplate
P = ChatPromptTemplate.from_messages([("system", "hi")])

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

def left(state: State):
    P.extend([("human", "brief")])
    return {"a": P.format()}

def right(state: State):
    return {"b": P.format()}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_edge(START, "left")
builder.add_node("right", right)
builder.add_edge(START, "right")
graph = builder.compile()
INPUT = {"text": "hello"}
