import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

from inject import configurable


class State(TypedDict, total=False):
    text: str
    papers: str
    patents: str
    citations: Annotated[list, operator.add]


@configurable("TOOL_")
def make_tool(field, cite="no", **unused):
    def tool(state):
        if cite == "yes":
            return {field: "found", "citations": [field]}
        return {field: "found"}

    return tool


builder = StateGraph(State)
builder.add_node("scholar", make_tool("papers", cite="yes"))
builder.add_node("patent_search", make_tool("patents"))
builder.add_edge(START, "scholar")
builder.add_edge(START, "patent_search")
builder.add_edge("scholar", END)
builder.add_edge("patent_search", END)
graph = builder.compile()
