import operator
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    name: str
    log: Annotated[list[str], operator.add]

class AccountInput(TypedDict):
    name: str

def register(state: State):
    return {"log": ["registered " + state["name"]]}

def mailbox(state: State):
    return {"log": ["mailbox " + state["name"]]}

accounts = StateGraph(State, input_schema=AccountInput)
accounts.add_node(mailbox)
accounts.add_edge(START, "mailbox")

builder = StateGraph(State)
builder.add_node(register)
builder.add_node("accounts", accounts.compile())
builder.add_edge(START, "register")
builder.add_edge("register", "accounts")
graph = builder.compile()

if __name__ == "__main__":
    log = graph.invoke({"name": "Al"})["log"]
    assert log.count("registered Al") == 1 and log[-1] == "mailbox Al"
