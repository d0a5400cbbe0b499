from typing import Any, TypedDict
from sqlalchemy import Column, MetaData, String, Table
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    names: list

metadata = MetaData()
TABLES = metadata.tables

def define(state):
    Table("notes", metadata, Column("body", String), extend_existing=True)
    return {"done": True}

def describe(state):
    return {"names": sorted(TABLES)}

builder = StateGraph(State)
builder.add_node("define", define)
builder.add_node("describe", describe)
builder.add_edge(START, "define")
builder.add_edge(START, "describe")
graph = builder.compile()
