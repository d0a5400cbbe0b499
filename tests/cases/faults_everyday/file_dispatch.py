from typing import TypedDict
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

HANDLERS = {"csv": "table", "tsv": "table", "md": "prose"}

class State(TypedDict):
    path: str
    parsed: str

def make_parser(kind):
    def parse(job: dict):
        return {"parsed": f"{kind}:{job['file']}"}
    return parse

def dispatch(state: State):
    kind = HANDLERS.get(state["path"].rsplit(".", 1)[-1])
    if kind is None:
        return END
    return [Send(f"parse_{kind}", {"file": state["path"]})]

b = StateGraph(State)
for kind in sorted(set(HANDLERS.values())):
    b.add_node(f"parse_{kind}", make_parser(kind))
b.add_conditional_edges(START, dispatch, ["parse_table", "parse_prose", END])
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"path": "a.csv"})["parsed"] == "table:a.csv"
    assert graph.invoke({"path": "a.md"})["parsed"] == "prose:a.md"
    assert "parsed" not in graph.invoke({"path": "a.bin"})
