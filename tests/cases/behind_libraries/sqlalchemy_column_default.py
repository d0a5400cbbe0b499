from typing import Any, TypedDict
from sqlalchemy import Column, Integer, String, create_engine
from sqlalchemy.orm import Session, declarative_base
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    out: str

Base = declarative_base()
SETTINGS = {"owner": "nobody"}
class Note(Base):
    __tablename__ = "notes"
    id = Column(Integer, primary_key=True)
    owner = Column(String, default=lambda: SETTINGS["owner"])

engine = create_engine("sqlite:///app.db")
Base.metadata.create_all(engine)

def save(state):
    with Session(engine) as session:
        note = Note()
        session.add(note)
        session.commit()
        return {"out": note.owner}

def login(state):
    SETTINGS["owner"] = state["text"]
    return {"done": True}

builder = StateGraph(State)
builder.add_node("save", save)
builder.add_node("login", login)
builder.add_edge(START, "save")
builder.add_edge(START, "login")
graph = builder.compile()
