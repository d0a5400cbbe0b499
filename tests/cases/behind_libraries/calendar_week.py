from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

import calendar

def left(s):
    calendar.setfirstweekday(calendar.SUNDAY)
    return {"a": calendar.monthcalendar(2024, 5)}

def right(s):
    return {"b": calendar.monthcalendar(2024, 6)[0]}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
