import configparser
from typing import NamedTuple
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


def latest(old, new):
    return new


class State(TypedDict, total=False):
    text: str
    keywords: str
    title: Annotated[str, latest]


class SeoPolicy(NamedTuple):
    rewrite_title: bool
    keywords: int


ini = configparser.ConfigParser()
ini.read_dict({"seo": {"rewrite_title": "no", "keywords": "5"}})
section = ini["seo"]
ini.read("newsroom.ini")
POLICY = SeoPolicy(section.getboolean("rewrite_title"), section.getint("keywords"))


def editor(state):
    return {"title": "Council approves budget"}


def seo(state):
    if POLICY.rewrite_title:
        return {"title": "Ten things about the budget"}
    return {"keywords": "council, budget"}


builder = StateGraph(State)
builder.add_node("editor", editor)
builder.add_node("seo", seo)
builder.add_edge(START, "editor")
builder.add_edge(START, "seo")
builder.add_edge("editor", END)
builder.add_edge("seo", END)
graph = builder.compile()
