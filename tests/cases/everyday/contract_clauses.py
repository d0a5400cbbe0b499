import re
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

from langgraph.graph import END, START, StateGraph

class Clause(TypedDict, total=False):
    text: str
    risk: str

def normalise(state: Clause):
    return {"text": " ".join(state["text"].split())}

def assess(state: Clause):
    return {"risk": "high" if re.search(r"unlimited|perpetual", state["text"], re.I) else "low"}

inner = StateGraph(Clause)
inner.add_sequence([normalise, assess])
inner.add_edge(START, "normalise")
clause_graph = inner.compile()

class State(TypedDict):
    contract: str
    clauses: list[Clause]
    word_count: int

def review_clauses(state: State):
    texts = [part for part in state["contract"].split(";") if part.strip()]
    with ThreadPoolExecutor(max_workers=2) as pool:
        return {"clauses": list(pool.map(lambda text: clause_graph.invoke({"text": text}), texts))}

def count_words(state: State):
    return {"word_count": len(state["contract"].split())}

flow = StateGraph(State)
flow.add_node("review_clauses", review_clauses)
flow.add_node("count_words", count_words)
flow.add_edge(START, "review_clauses")
flow.add_edge(START, "count_words")
flow.add_edge("review_clauses", END)
flow.add_edge("count_words", END)
graph = flow.compile()

INPUT = {"contract": "Unlimited  liability; payment in 30 days; perpetual licence"}
