from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

from tenacity import retry, stop_after_attempt
FAILED = []

def give_up(attempt):
    FAILED.append(attempt.args[0])
    return 0
@retry(stop=stop_after_attempt(2), retry_error_callback=give_up)
def parse_amount(text):
    return int(text)

def left(s):
    return {"a": parse_amount(s["text"])}

def right(s):
    return {"b": len(FAILED)}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
