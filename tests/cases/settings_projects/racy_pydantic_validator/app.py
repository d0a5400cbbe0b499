import os
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from pydantic import BaseModel, model_validator


def latest(old, new):
    return new


class State(TypedDict, total=False):
    text: str
    cleaned: str
    progress: Annotated[str, latest]


class Settings(BaseModel):
    queue: str = "documents"
    heartbeat: bool = False

    @model_validator(mode="after")
    def clustered_workers_send_heartbeats(self):
        if int(os.environ.get("WEB_CONCURRENCY", "1")) > 1:
            self.heartbeat = True
        return self


def make_cleaner(heartbeat):
    def clean(state):
        if heartbeat:
            return {"cleaned": state["text"], "progress": "cleaning"}
        return {"cleaned": state["text"]}

    return clean


def index(state):
    return {"progress": "indexed"}


settings = Settings(queue="inbox", heartbeat=False)

builder = StateGraph(State)
builder.add_node("clean", make_cleaner(settings.heartbeat))
builder.add_node("index", index)
builder.add_edge(START, "clean")
builder.add_edge(START, "index")
builder.add_edge("clean", END)
builder.add_edge("index", END)
graph = builder.compile()
