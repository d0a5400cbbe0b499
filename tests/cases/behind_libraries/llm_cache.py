"""A model call fills its cache, which a sibling consults to estimate the cost."""
from typing import TypedDict
from langchain_core.caches import InMemoryCache
from langchain_core.language_models.fake import FakeListLLM

from langgraph.graph import END, START, StateGraph

CACHE = InMemoryCache()
llm = FakeListLLM(responses=["Paris"], cache=CACHE)
LLM_KEY = str(sorted({**llm.dict(), "stop": None}.items()))


class State(TypedDict, total=False):
    question: str
    answer: str
    cost: int


def respond(state):
    return {"answer": llm.invoke(state["question"])}


def estimate(state):
    return {"cost": 0 if CACHE.lookup(state["question"], LLM_KEY) else len(state["question"])}


builder = StateGraph(State)
builder.add_node("respond", respond)
builder.add_node("estimate", estimate)
builder.add_edge(START, "respond")
builder.add_edge(START, "estimate")
builder.add_edge("respond", END)
builder.add_edge("estimate", END)
graph = builder.compile()

INPUT = {"question": "Capital of France?"}
