from typing import TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict):
    draft: str
    score: int

def grade(state: State):
    return {"score": len(state["draft"].split())}

def revise(state: State):
    return {"draft": state["draft"] + " with more detail"}

def decide(state: State):
    if state["score"] == 0:
        return END
    return "accept" if state["score"] >= 5 else "revise"

b = StateGraph(State)
b.add_node(grade)
b.add_node(revise)
b.add_edge(START, "grade")
b.add_conditional_edges("grade", decide, {"accept": END, "revise": "revise"})
b.add_edge("revise", "grade")
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"draft": "short"})["score"] >= 5
    try:
        graph.invoke({"draft": ""})
    except KeyError as e:
        assert e.args[0] == END
    else:
        raise AssertionError
