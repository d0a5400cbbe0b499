from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
from os.path import expandvars

def latest(old, new):
    return new

class State(TypedDict, total=False):
    result: Annotated[str, latest]
    note: Annotated[str, latest]

PROMPTS = {"system": "Be brief.", "persona": "Speak as $BOT_PERSONA."}
PROMPTS = dict(zip(PROMPTS, map(expandvars, PROMPTS.values())))

def plain(state):
    return {"result": PROMPTS["system"]}

def styled(state):
    if "$" in PROMPTS["persona"]:
        return {"note": "persona not set"}
    return {"result": PROMPTS["persona"]}

builder = StateGraph(State)
builder.add_node("plain", plain)
builder.add_node("styled", styled)
builder.add_edge(START, "plain")
builder.add_edge(START, "styled")
builder.add_edge("plain", END)
builder.add_edge("styled", END)
graph = builder.compile()
