from typing import Annotated, TypedDict

from langchain_core.language_models.fake_chat_models import ParrotFakeChatModel
from langgraph.graph import END, START, StateGraph

LAYOUT = ("headline", "interior", "neighbourhood")
llm = ParrotFakeChatModel()

def combine(old: dict, new: dict) -> dict:
    merged = dict(old)
    merged.update(new)
    return merged

class State(TypedDict):
    address: str
    parts: Annotated[dict[str, str], combine]
    listing: str

def make_writer(part: str):
    def write(state: State):
        reply = llm.invoke(f"Write the {part} for {state['address']}")
        return {"parts": {part: reply.content}}
    return write

def assemble(state: State):
    return {"listing": "\n\n".join(str(state["parts"].get(part, "")) for part in LAYOUT)}

builder = StateGraph(State)
builder.add_node("assemble", assemble)
for name in LAYOUT:
    builder.add_node(name, make_writer(name))
    builder.add_edge(START, name)
builder.add_edge(list(LAYOUT), "assemble")
builder.add_edge("assemble", END)
graph = builder.compile()

INPUT = {"address": "12 Elm Row"}
