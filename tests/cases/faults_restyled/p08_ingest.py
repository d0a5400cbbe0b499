from typing import TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    path: str
    scanned: bool
    ocr_text: str
    plain_text: str
    indexed: str

def detect(state: State):
    return {"scanned": state["path"].endswith(".png")}

def ocr(state: State):
    return {"ocr_text": "ocr of " + state["path"]}

def parse(state: State):
    return {"plain_text": "text of " + state["path"]}

def index(state: State):
    return {"indexed": state.get("ocr_text") or state.get("plain_text", "")}

READERS = ["ocr", "parse"]
builder = StateGraph(State)
for node in (detect, ocr, parse, index):
    builder.add_node(node)
builder.add_edge(START, "detect")
builder.add_conditional_edges("detect", lambda s: "ocr" if s["scanned"] else "parse", READERS)
for reader in READERS:
    builder.add_edge(reader, "index")
graph = builder.compile()

if __name__ == "__main__":
    for path in ("a.png", "a.txt"):
        assert "indexed" in graph.invoke({"path": path})
