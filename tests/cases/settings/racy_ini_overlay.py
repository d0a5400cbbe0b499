from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import configparser

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

parser = configparser.ConfigParser()
parser.read_dict({"writer": {"channel": "result"}, "critic": {"channel": "note"}})
parser.read("app.ini")

def make_node(section):
    channel = parser[section]["channel"]
    def node(state):
        return {channel: section}
    return node

writer, critic = map(make_node, ("writer", "critic"))

builder = StateGraph(State)
builder.add_node("writer", writer)
builder.add_node("critic", critic)
builder.add_edge(START, "writer")
builder.add_edge(START, "critic")
builder.add_edge("writer", END)
builder.add_edge("critic", END)
graph = builder.compile()
