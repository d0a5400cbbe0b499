import operator
from typing import Annotated
from langgraph.graph import END, START, StateGraph
from pydantic import BaseModel

PAGES = [["a", "b"], ["c"], ["d"]]

class State(BaseModel):
    page: int = 0
    items: Annotated[list[str], operator.add] = []

def fetch(state: State):
    return {"items": PAGES[state.page], "page": state.page}

def more(state: State):
    return "fetch" if state.page < len(PAGES) else END

def begin(state: State):
    return {"page": 0}

b = StateGraph(State)
b.add_sequence([begin, fetch])
b.add_edge(START, "begin")
b.add_conditional_edges("fetch", more, ["fetch", END])
graph = b.compile()

if __name__ == "__main__":
    from langgraph.errors import GraphRecursionError
    try:
        graph.invoke({"page": 0}, {"recursion_limit": 15})
    except GraphRecursionError:
        pass
    else:
        raise AssertionError
