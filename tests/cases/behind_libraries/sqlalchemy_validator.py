from typing import Any, TypedDict
from sqlalchemy import Column, Integer, String
from sqlalchemy.orm import declarative_base, validates
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    n: int

Base = declarative_base()
WARNINGS = []
class Contact(Base):
    __tablename__ = "contacts"
    id = Column(Integer, primary_key=True)
    email = Column(String)

    @validates("email")
    def check(self, key, value):
        if "@" not in value:
            WARNINGS.append(value)
        return value

def parse(state):
    Contact(email=state["text"])
    return {"done": True}

def report(state):
    return {"n": len(WARNINGS)}

builder = StateGraph(State)
builder.add_node("parse", parse)
builder.add_node("report", report)
builder.add_edge(START, "parse")
builder.add_edge(START, "report")
graph = builder.compile()
