from typing import Any, TypedDict
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.pipeline import make_pipeline
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    done: bool
    n: int

vectorizer = CountVectorizer().fit(["hello"])

def train(state):
    make_pipeline(vectorizer).fit([state["text"], "sample text"])
    return {"done": True}

def report(state):
    return {"n": len(vectorizer.vocabulary_)}

builder = StateGraph(State)
builder.add_node("train", train)
builder.add_node("report", report)
builder.add_edge(START, "train")
builder.add_edge(START, "report")
graph = builder.compile()
