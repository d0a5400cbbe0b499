from typing import Any, TypedDict
from sqlalchemy import Column, ForeignKey, Integer
from sqlalchemy.orm import declarative_base, relationship
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    n: int

Base = declarative_base()
class Order(Base):
    __tablename__ = "orders"
    id = Column(Integer, primary_key=True)
    lines = relationship("Line", backref="order")
class Line(Base):
    __tablename__ = "lines"
    id = Column(Integer, primary_key=True)
    order_id = Column(ForeignKey("orders.id"))
cart = Order(id=1)

def add_line(state):
    Line(order=cart)
    return {"done": True}

def summary(state):
    return {"n": len(cart.lines)}

builder = StateGraph(State)
builder.add_node("add_line", add_line)
builder.add_node("summary", summary)
builder.add_edge(START, "add_line")
builder.add_edge(START, "summary")
graph = builder.compile()
