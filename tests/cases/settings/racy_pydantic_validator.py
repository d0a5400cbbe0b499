from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
from pydantic import BaseModel, model_validator

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

class Settings(BaseModel):
    rerank: bool = False

    @model_validator(mode="after")
    def detect(self):
        if os.getenv("RERANK_TOKEN"):
            self.rerank = True
        return self

settings = Settings()

def retrieve(state):
    return {"result": "bm25"}

def rerank(state):
    return {"result": "reranked"} if settings.rerank else {}

builder = StateGraph(State)
builder.add_node("retrieve", retrieve)
builder.add_node("rerank", rerank)
builder.add_edge(START, "retrieve")
builder.add_edge(START, "rerank")
builder.add_edge("retrieve", END)
builder.add_edge("rerank", END)
graph = builder.compile()
