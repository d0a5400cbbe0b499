from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import sqlite3
try:
    con = sqlite3.connect("file:faq.db?mode=ro", uri=True)
    N_FAQ = con.execute("select count(*) from faq").fetchone()[0]
except sqlite3.Error:
    N_FAQ = 0

class State(TypedDict):
    q: str
    answer: Annotated[str, lambda old, new: new]

def faq(state):
    if N_FAQ:
        return {"answer": "see the FAQ"}
    return {}
def chat(state):
    return {"answer": "let us talk"}

g = StateGraph(State)
g.add_node("faq", faq)
g.add_node("chat", chat)
g.add_edge(START, "faq")
g.add_edge(START, "chat")
g.add_edge(["faq", "chat"], END)
graph = g.compile()
