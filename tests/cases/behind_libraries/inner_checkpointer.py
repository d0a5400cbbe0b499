"""Two nodes each build a chat graph, on one checkpointer and one thread."""
from typing import Annotated, TypedDict
import operator
from langgraph.checkpoint.memory import InMemorySaver

from langgraph.graph import END, START, StateGraph

SAVER = InMemorySaver()


class Chat(TypedDict):
    turns: Annotated[list[str], operator.add]


def ask(user, question):
    chat = StateGraph(Chat)
    chat.add_node("answer", lambda s: {"turns": ["re: " + s["turns"][-1]]})
    chat.add_edge(START, "answer")
    app = chat.compile(checkpointer=SAVER)
    return app.invoke({"turns": [question]}, {"configurable": {"thread_id": user, "checkpoint_ns": ""}})["turns"]


class State(TypedDict, total=False):
    user: str
    billing_log: list[str]
    shipping_log: list[str]


def billing(state):
    return {"billing_log": ask(state["user"], "my invoice?")}


def shipping(state):
    return {"shipping_log": ask(state["user"], "my parcel?")}


builder = StateGraph(State)
builder.add_node("billing", billing)
builder.add_node("shipping", shipping)
builder.add_edge(START, "billing")
builder.add_edge(START, "shipping")
builder.add_edge("billing", END)
builder.add_edge("shipping", END)
graph = builder.compile()

INPUT = {"user": "u1"}
