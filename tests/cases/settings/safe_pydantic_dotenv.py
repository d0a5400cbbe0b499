from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
import os
from dotenv import load_dotenv
from pydantic import BaseModel, Field

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

load_dotenv(".env")

class Settings(BaseModel):
    model: str = Field(default_factory=lambda: os.getenv("LLM_MODEL", "small"))
    api_key: str = Field(default_factory=lambda: os.getenv("LLM_KEY", ""))
    answer_key: str = "result"
    status_key: str = "note"

settings = Settings()

def answer(state):
    return {settings.answer_key: settings.model}

def status(state):
    return {settings.status_key: "online" if settings.api_key else "offline"}

builder = StateGraph(State)
builder.add_node("answer", answer)
builder.add_node("status", status)
builder.add_edge(START, "answer")
builder.add_edge(START, "status")
builder.add_edge("answer", END)
builder.add_edge("status", END)
graph = builder.compile()
