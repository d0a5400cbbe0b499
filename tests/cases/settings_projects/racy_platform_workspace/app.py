import sys
from typing import TypedDict

from langgraph.graph import END, START, StateGraph


class State(TypedDict, total=False):
    text: str
    thumbnail: str
    preview: str


class Workspace:
    def __init__(self):
        self.current = "empty"

    def fork(self):
        return Workspace()

    def borrow(self):
        return self


# Copy-on-write workspaces are only cheap on Linux.
STRATEGIES = {"linux": Workspace.fork}
acquire = STRATEGIES.get(sys.platform, Workspace.borrow)
root = Workspace()
thumb_space, preview_space = acquire(root), acquire(root)


def thumbnail(state):
    thumb_space.current = "thumbnail"
    return {"thumbnail": "rendered"}


def preview(state):
    return {"preview": preview_space.current}


builder = StateGraph(State)
builder.add_node("thumbnail", thumbnail)
builder.add_node("preview", preview)
builder.add_edge(START, "thumbnail")
builder.add_edge(START, "preview")
builder.add_edge("thumbnail", END)
builder.add_edge("preview", END)
graph = builder.compile()
