from typing import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    email: str
    password: str
    errors: dict[str, str]
    accepted: bool

def check_email(state: State):
    return {"errors": {} if "@" in state["email"] else {"email": "invalid"}}

def check_password(state: State):
    errors = {}
    if len(state["password"]) < 8:
        errors["password"] = "too short"
    return {"errors": errors}

def decide(state: State):
    return {"accepted": not state["errors"]}

builder = StateGraph(State)
builder.add_sequence([check_email, check_password, decide])
builder.add_edge(START, "check_email")
graph = builder.compile()

if __name__ == "__main__":
    assert graph.invoke({"email": "nope", "password": "long enough"})["accepted"] is True
