import json
from typing import TypedDict

from langgraph.graph import END, START, StateGraph

BASE_QUERY = {"size": 10, "filters": {"lang": "en"}}

class State(TypedDict):
    question: str
    docs_request: str
    forum_request: str

def build_request(text: str, **filters) -> str:
    query = BASE_QUERY.copy()
    query["text"] = text
    query["filters"].update(filters)
    return json.dumps(query, sort_keys=True)

def plan_docs(state: State):
    return {"docs_request": build_request(state["question"], version="latest")}

def plan_forum(state: State):
    return {"forum_request": build_request(state["question"], solved=True)}

builder = StateGraph(State)
builder.add_node("plan_docs", plan_docs)
builder.add_node("plan_forum", plan_forum)
builder.add_edge(START, "plan_docs")
builder.add_edge(START, "plan_forum")
builder.add_edge("plan_docs", END)
builder.add_edge("plan_forum", END)
graph = builder.compile()

INPUT = {"question": "reset password"}
