from typing import Any, TypedDict
import operator
from typing import Annotated
from langgraph.types import Send
from sqlalchemy import Column, Integer, MetaData, String, Table, create_engine
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    n: Annotated[int, operator.add]

metadata = MetaData()
tags = Table("tags", metadata, Column("id", Integer, primary_key=True), Column("name", String))
engine = create_engine("sqlite:///tags.db")
metadata.create_all(engine)

def fan_out(state):
    return [Send("store", {"text": word}) for word in state["text"].split()]

def store(state):
    with engine.begin() as conn:
        conn.execute(tags.insert().values(name=state["text"]))
    return {"n": 1}

builder = StateGraph(State)
builder.add_node("store", store)
builder.add_conditional_edges(START, fan_out, ["store"])
graph = builder.compile()
