import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

class State(TypedDict):
    commits: list[str]
    sections: Annotated[dict[str, list[str]], operator.or_]
    notes: str

def with_prefix(commits: list[str], prefix: str) -> list[str]:
    return [c.removeprefix(prefix).strip() for c in commits if c.startswith(prefix)]

def features(state: State):
    return {"sections": {"Features": with_prefix(state["commits"], "feat:")}}

def fixes(state: State):
    return {"sections": {"Fixes": with_prefix(state["commits"], "fix:")}}

def publish(state: State):
    out = []
    for title, items in state["sections"].items():
        out.append(f"## {title}")
        out.extend(f"- {item}" for item in items)
    return {"notes": "\n".join(out)}

flow = StateGraph(State)
flow.add_node("features", features)
flow.add_node("fixes", fixes)
flow.add_node("publish", publish)
flow.add_edge(START, "features")
flow.add_edge(START, "fixes")
flow.add_edge("features", "publish")
flow.add_edge("fixes", "publish")
flow.add_edge("publish", END)
graph = flow.compile()

INPUT = {"commits": ["feat: export", "fix: login", "chore: bump"]}
