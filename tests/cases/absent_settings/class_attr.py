from typing import TypedDict
from langgraph.graph import END, START, StateGraph
import os
class Budget:
    enforced = bool(os.getenv("BUDGET_LIMIT"))
    used = 0
    @classmethod
    def take(cls):
        if cls.enforced:
            cls.used += 1
            return cls.used
        return 0

class State(TypedDict):
    q: str
    left: str
    right: str

def spend_a(state):
    return {"left": f"ticket {Budget.take()}"}
def spend_b(state):
    return {"right": f"ticket {Budget.take()}"}

g = StateGraph(State)
for name, fn in (("spend_a", spend_a), ("spend_b", spend_b)):
    g.add_node(name, fn)
    g.add_edge(START, name)
    g.add_edge(name, END)
graph = g.compile()
