import os
import sys
from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict, total=False):
    text: str
    images: str
    audio: str


class Worker:
    def __init__(self, key, **options):
        self.key = key
        self.options = options
        self.current = None

    def run(self, state):
        self.current = state["text"]
        return {self.key: f"{self.current} on {self.options['device']}"}


COMMON = {
    "device": "mps" if sys.platform == "darwin" else "cpu",
    "cache_dir": os.getenv("CACHE_DIR", "cache"),
    "batch": int(os.getenv("BATCH", "16")),
}
image_worker = Worker("images", **COMMON)
audio_worker = Worker("audio", **COMMON)

builder = StateGraph(State)
builder.add_node("see", image_worker.run)
builder.add_node("hear", audio_worker.run)
builder.add_edge(START, "see")
builder.add_edge(START, "hear")
builder.add_edge("see", END)
builder.add_edge("hear", END)
graph = builder.compile()
