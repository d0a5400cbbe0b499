from typing import TypedDict
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

CHECKS = ["check_email", "check_age"]

class State(TypedDict, total=False):
    email: str
    age: int
    email_ok: bool
    age_ok: bool
    accepted: bool

def check_email(state: State):
    return {"email_ok": "@" in state["email"]}

def check_age(state: State):
    return {"age_ok": state["age"] >= 18}

def decide(state: State):
    return {"accepted": state["email_ok"] and state["age_ok"]}

def fan_out(state: State):
    if not state["email"]:
        return END
    return [Send(name, state) for name in CHECKS]

b = StateGraph(State)
for fn in (check_email, check_age, decide):
    b.add_node(fn)
b.add_conditional_edges(START, fan_out, CHECKS + [END])
b.add_edge(CHECKS, "decide")
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"email": "a@b", "age": 30})["accepted"]
    assert "email_ok" not in graph.invoke({"email": "", "age": 30})
