import logging
import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

import observability


class State(TypedDict, total=False):
    text: str
    topic: str
    urgency: str
    trace: Annotated[list, operator.add]


observability.setup()
VERBOSE = logging.getLogger("helpdesk.triage").isEnabledFor(logging.DEBUG)


def classify(state):
    return {"topic": "billing", "trace": ["classify"]}


def prioritise(state):
    if VERBOSE:
        return {"urgency": "low", "trace": ["prioritise"]}
    return {"urgency": "low"}


builder = StateGraph(State)
builder.add_node("classify", classify)
builder.add_node("prioritise", prioritise)
builder.add_edge(START, "classify")
builder.add_edge(START, "prioritise")
builder.add_edge("classify", END)
builder.add_edge("prioritise", END)
graph = builder.compile()
