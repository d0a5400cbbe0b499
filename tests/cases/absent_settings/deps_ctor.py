from typing import TypedDict
from langgraph.graph import END, START, StateGraph
from dataclasses import dataclass
@dataclass
class Deps:
    share_scratch: bool = False

class State(TypedDict):
    q: str
    left: str
    right: str

class Agent:
    def __init__(self, deps: Deps):
        self.plan_pad = []
        self.act_pad = self.plan_pad if deps.share_scratch else []
        g = StateGraph(State)
        g.add_node("plan", self.plan)
        g.add_node("act", self.act)
        g.add_edge(START, "plan")
        g.add_edge(START, "act")
        g.add_edge(["plan", "act"], END)
        self.graph = g.compile()
    def plan(self, state):
        self.plan_pad.append("plan")
        return {"left": "planned"}
    def act(self, state):
        return {"right": f"{len(self.act_pad)} items"}
def build(deps: Deps):
    return Agent(deps).graph
