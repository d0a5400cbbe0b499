from os.path import expandvars
import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict, total=False):
    text: str
    disk: str
    outbox: Annotated[list, operator.add]


SPEC = {"channel": "${ALERT_CHANNEL}", "threshold": "90"}
RESOLVED = dict(zip(SPEC, map(expandvars, SPEC.values())))
MUTED = RESOLVED["channel"].startswith("$")


def digest(state):
    return {"outbox": ["daily digest"]}


def disk_check(state):
    if MUTED:
        return {"disk": "95%"}
    return {"disk": "95%", "outbox": ["disk nearly full"]}


builder = StateGraph(State)
builder.add_node("digest", digest)
builder.add_node("disk_check", disk_check)
builder.add_edge(START, "digest")
builder.add_edge(START, "disk_check")
builder.add_edge("digest", END)
builder.add_edge("disk_check", END)
graph = builder.compile()
