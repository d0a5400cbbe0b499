from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
from pathlib import Path
from pydantic import BaseModel
class Settings(BaseModel):
    rerank: bool = False
path = Path("settings.json")
settings = Settings.model_validate_json(path.read_text()) if path.exists() else Settings()

class State(TypedDict):
    q: str
    answer: Annotated[str, lambda old, new: new]

def rerank(state):
    return {"answer": "reranked"} if settings.rerank else {}
def rank(state):
    return {"answer": "ranked"}

g = StateGraph(State)
for name, fn in (("rerank", rerank), ("rank", rank)):
    g.add_node(name, fn)
    g.add_edge(START, name)
    g.add_edge(name, END)
graph = g.compile()
