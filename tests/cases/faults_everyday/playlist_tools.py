from typing import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    calls: list[dict]
    playlist: list[str]

def add_track(state, title):
    return {"playlist": state["playlist"] + [title]}

def plan(state: State):
    return {"calls": [{"title": "one"}, {"title": "two"}]}

def run_tools(state: State):
    update = {}
    for call in state["calls"]:
        update.update(add_track({**state, **update}, call["title"]))
    return update

b = StateGraph(State)
b.add_sequence([plan, run_tools])
b.add_edge(START, "plan")
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"playlist": ["zero"]})["playlist"] == ["zero", "one", "two"]
