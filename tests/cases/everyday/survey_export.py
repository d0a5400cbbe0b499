import json
from collections import Counter
from pathlib import Path
from typing import TypedDict

from langgraph.graph import END, START, StateGraph

OUT = Path("survey_out")

class State(TypedDict):
    ratings: list[int]
    comments: list[str]
    sizes: dict[str, int]

def prepare(state: State):
    OUT.mkdir(exist_ok=True)
    return {}

def export_ratings(state: State):
    valid = [r for r in state["ratings"] if 1 <= r <= 5]
    (OUT / "ratings.json").write_text(json.dumps(Counter(valid), sort_keys=True))

def export_comments(state: State):
    with open(OUT / "comments.json", "w") as handle:
        json.dump([c.strip() for c in state["comments"] if c.strip()], handle, indent=2)

def manifest(state: State):
    return {"sizes": {name: len((OUT / name).read_text()) for name in ("ratings.json", "comments.json")}}

builder = StateGraph(State)
builder.add_node("prepare", prepare)
builder.add_node("export_ratings", export_ratings)
builder.add_node("export_comments", export_comments)
builder.add_node("manifest", manifest)
builder.add_edge(START, "prepare")
builder.add_edge("prepare", "export_ratings")
builder.add_edge("prepare", "export_comments")
builder.add_edge(["export_ratings", "export_comments"], "manifest")
builder.add_edge("manifest", END)
graph = builder.compile()

INPUT = {"ratings": [5, 4, 5, 9], "comments": ["good ", ""]}
