from typing import Any, TypedDict
from sqlalchemy import Column, Integer, String, create_engine
from sqlalchemy.orm import Session, declarative_base
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    out: str

Base = declarative_base()
class User(Base):
    __tablename__ = "users"
    id = Column(Integer, primary_key=True)
    name = Column(String)

engine = create_engine("sqlite:///app.db")
Base.metadata.create_all(engine)
session = Session(engine)
admin = User(id=1, name="admin")
session.add(admin)
session.flush()

def rename(state):
    user = session.get(User, 1)
    user.name = state["text"]
    return {"done": True}

def greet(state):
    return {"out": f"Hello {admin.name}"}

builder = StateGraph(State)
builder.add_node("rename", rename)
builder.add_node("greet", greet)
builder.add_edge(START, "rename")
builder.add_edge(START, "greet")
graph = builder.compile()
