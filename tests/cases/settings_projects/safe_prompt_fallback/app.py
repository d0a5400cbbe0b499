import os
import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict, total=False):
    text: str
    grade: str
    messages: Annotated[list, operator.add]


def load_prompt(path, fallback):
    try:
        with open(path, encoding="utf-8") as stream:
            return stream.read()
    except (OSError, ValueError):
        return fallback


def make_agent(prompt, *, speaks):
    def agent(state):
        if speaks:
            return {"messages": [prompt]}
        return {"grade": f"graded against: {prompt}"}

    return agent


PROMPT = load_prompt(os.getenv("PROMPT_FILE", "system_prompt.txt"), "Be helpful.")

builder = StateGraph(State)
builder.add_node("tutor", make_agent(PROMPT, speaks=True))
builder.add_node("grader", make_agent(PROMPT, speaks=False))
builder.add_edge(START, "tutor")
builder.add_edge(START, "grader")
builder.add_edge("tutor", END)
builder.add_edge("grader", END)
graph = builder.compile()
