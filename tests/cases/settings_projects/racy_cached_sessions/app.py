from typing import TypedDict

from langgraph.graph import END, START, StateGraph

from sessions import open_session


class State(TypedDict, total=False):
    text: str
    migrated: str
    viewed_as: str


admin_session = open_session("acme")
report_session = open_session("acme")


def migrate(state):
    admin_session.role = "owner"
    return {"migrated": "yes"}


def report(state):
    return {"viewed_as": report_session.role}


builder = StateGraph(State)
builder.add_node("migrate", migrate)
builder.add_node("report", report)
builder.add_edge(START, "migrate")
builder.add_edge(START, "report")
builder.add_edge("migrate", END)
builder.add_edge("report", END)
graph = builder.compile()
