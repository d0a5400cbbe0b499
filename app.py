import logging
import operator
from typing import Annotated, TypedDict

from langgraph.graph import START, StateGraph


class State(TypedDict):
    items: list[str]
    found: Annotated[dict, operator.or_]
    out: object


def joined(*nodes):
    *first, last = nodes
    builder = StateGraph(State).add_node("last", last)
    for number, node in enumerate(first):
        builder.add_node(f"n{number}", node).add_edge(START, f"n{number}").add_edge(f"n{number}", "last")
    return builder.compile()


LINES = []


class Keep(logging.Handler):
    def emit(self, record):
        LINES.append(record.getMessage())


log = logging.Logger("kept")
log.addHandler(Keep())
graph = joined(lambda s: log.warning("a"), lambda s: log.warning("b"), lambda s: {"out": list(LINES)})
