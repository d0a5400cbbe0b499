from typing import TypedDict
from langgraph.graph import END, START, StateGraph
import os
history = []
def real_chat(text):
    history.append(text)
    return " / ".join(history)
def mock_chat(text):
    return "mock " + text
chat = real_chat if os.getenv("CHAT_BACKEND") else mock_chat

class State(TypedDict):
    q: str
    left: str
    right: str

def ask_a(state):
    return {"left": chat("pros")}
def ask_b(state):
    return {"right": chat("cons")}

g = StateGraph(State)
g.add_node("ask_a", ask_a)
g.add_node("ask_b", ask_b)
g.add_edge(START, "ask_a")
g.add_edge(START, "ask_b")
g.add_edge(["ask_a", "ask_b"], END)
graph = g.compile()
