import operator
from typing import Annotated, Literal, TypedDict
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command

class State(TypedDict):
    pending: list[str]
    translated: Annotated[list[str], operator.add]
    tokens: Annotated[int, operator.add]

def usage(state, text):
    return state["tokens"] + len(text.split())

def translate(state: State) -> Command[Literal["translate", "__end__"]]:
    if not state["pending"]:
        return Command(goto=END)
    text, *rest = state["pending"]
    spent = usage(state, text)
    return Command(
        update={"pending": rest, "translated": [text.upper()], "tokens": spent},
        goto="translate" if rest and spent < 1000 else END,
    )

builder = StateGraph(State)
builder.add_node(translate)
builder.add_edge(START, "translate")
graph = builder.compile()

if __name__ == "__main__":
    assert graph.invoke({"pending": ["a b", "c d"]})["tokens"] == 6
