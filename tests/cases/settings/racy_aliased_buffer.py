from typing import TypedDict
from langgraph.graph import END, START, StateGraph
import os

class State(TypedDict, total=False):
    left: int
    right: int

class Worker:
    def __init__(self, buffer):
        self.buffer = buffer

    def push(self, item):
        self.buffer.append(item)
        return len(self.buffer)

first_buffer = []
second_buffer = first_buffer if os.getenv("LOW_MEMORY") else []
title_worker = Worker(first_buffer)
body_worker = Worker(second_buffer)

def titles(state):
    return {"left": title_worker.push("title")}

def bodies(state):
    return {"right": body_worker.push("body")}

builder = StateGraph(State)
builder.add_node("titles", titles)
builder.add_node("bodies", bodies)
builder.add_edge(START, "titles")
builder.add_edge(START, "bodies")
builder.add_edge("titles", END)
builder.add_edge("bodies", END)
graph = builder.compile()
