from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

WINDOW = 3

def keep_recent(old: list[int], new: list[int]) -> list[int]:
    return (old + new)[-WINDOW:]

class Feeds(TypedDict):
    north: list[int]
    south: list[int]

class Summary(TypedDict):
    load: int

class State(Feeds, Summary):
    recent: Annotated[list[int], keep_recent]

def read_north(state: State):
    return {"recent": [value for value in state["north"] if value >= 0]}

def read_south(state: State):
    return {"recent": [value for value in state["south"] if value >= 0]}

def summarise(state: State):
    return {"load": sum(state["recent"])}

builder = StateGraph(State, input_schema=Feeds, output_schema=Summary)
builder.add_node("read_north", read_north)
builder.add_node("read_south", read_south)
builder.add_node("summarise", summarise)
builder.add_edge(START, "read_north")
builder.add_edge(START, "read_south")
builder.add_edge(["read_north", "read_south"], "summarise")
builder.add_edge("summarise", END)
graph = builder.compile()

INPUT = {"north": [3, 5], "south": [11, -1, 20]}
