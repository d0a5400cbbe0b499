from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
class Client:
    def __init__(self, token):
        self.token = token
    def ask(self, q):
        return "remote " + q
client = None
if "VENDOR_TOKEN" in os.environ:
    client = Client(os.environ["VENDOR_TOKEN"])

class State(TypedDict):
    q: str
    answer: Annotated[str, lambda old, new: new]

def remote(state):
    if client is None:
        return {}
    return {"answer": client.ask(state["q"])}
def local(state):
    return {"answer": "local " + state["q"]}

g = StateGraph(State)
g.add_node("remote", remote)
g.add_node("local", local)
g.add_edge(START, "remote")
g.add_edge(START, "local")
g.add_edge(["remote", "local"], END)
graph = g.compile()
