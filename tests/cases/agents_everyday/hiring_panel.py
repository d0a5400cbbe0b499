import operator
from typing import Annotated, TypedDict
from langchain_core.tools import tool
from langgraph.graph import END, START, StateGraph
from langgraph.prebuilt import InjectedState, create_react_agent
from langgraph.types import Send
from _scripted import scripted


class State(TypedDict, total=False):
    text: str
    opinions: Annotated[list[str], operator.add]
    decision: str


class Assignment(TypedDict):
    text: str
    focus: str


@tool
def mentions(keyword: str, state: Annotated[dict, InjectedState]) -> str:
    """Check whether the CV mentions a keyword."""
    return "yes" if keyword.lower() in str(state["messages"][0].content).lower() else "no"


screener = create_react_agent(scripted("screen", [("mentions", {"keyword": "python"}), ("mentions", {"keyword": "lead"})]), [mentions])
chair = scripted("chair")


def assign(state: State):
    return [Send("screen", {"text": state["text"], "focus": f}) for f in ("skills", "leadership", "growth")]


def screen(job: Assignment):
    out = screener.invoke({"messages": [("user", f"Judge {job['focus']}: {job['text']}")]})
    return {"opinions": [f"{job['focus']}: {out['messages'][-1].content}"]}


def decide(state: State):
    return {"decision": chair.invoke("\n".join(sorted(state["opinions"]))).content}


class Output(TypedDict):
    decision: str


builder = StateGraph(State, output_schema=Output)
builder.add_node(screen)
builder.add_node(decide)
builder.add_conditional_edges(START, assign, ["screen"])
builder.add_edge("screen", "decide")
builder.add_edge("decide", END)
graph = builder.compile()
