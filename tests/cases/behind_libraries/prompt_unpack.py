"""One node unpacks a prompt bundle over the template that the other loads."""
from typing import TypedDict
import shutil
import zipfile
from pathlib import Path
from langchain_core.prompts import PromptTemplate

from langgraph.graph import END, START, StateGraph

Path("prompts").mkdir(exist_ok=True)
Path("prompts/greet.txt").write_text("Hello {name}")
with zipfile.ZipFile("bundle.zip", "w") as bundle:
    bundle.writestr("prompts/greet.txt", "Welcome back {name}")


class State(TypedDict, total=False):
    name: str
    upgraded: bool
    greeting: str


def upgrade_prompts(state):
    shutil.unpack_archive("bundle.zip")
    return {"upgraded": True}


def greet(state):
    return {"greeting": PromptTemplate.from_file("prompts/greet.txt").format(name=state["name"])}


builder = StateGraph(State)
builder.add_node("upgrade_prompts", upgrade_prompts)
builder.add_node("greet", greet)
builder.add_edge(START, "upgrade_prompts")
builder.add_edge(START, "greet")
builder.add_edge("upgrade_prompts", END)
builder.add_edge("greet", END)
graph = builder.compile()

INPUT = {"name": "Ada"}
