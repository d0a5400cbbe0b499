from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import Optional, TypedDict

from langgraph.graph import END, START, StateGraph

CATALOGS = {
    "city": {"dune": "City Library, shelf 4"},
    "campus": {"dune": "Campus Library, floor 2", "emma": "Campus Library, floor 1"},
}

class State(TypedDict):
    title: str
    location: Optional[str]
    message: str

def query(catalog: str, title: str) -> Optional[str]:
    return CATALOGS[catalog].get(title.lower())

def locate(state: State):
    with ThreadPoolExecutor(max_workers=2) as pool:
        futures = [pool.submit(query, name, state["title"]) for name in CATALOGS]
        for future in as_completed(futures):
            if future.result():
                return {"location": future.result()}
    return {"location": None}

def answer(state: State):
    return {"message": state["location"] or "Not held anywhere."}

workflow = StateGraph(State)
workflow.add_node("locate", locate)
workflow.add_node("answer", answer)
workflow.add_edge(START, "locate")
workflow.add_edge("locate", "answer")
workflow.add_edge("answer", END)
graph = workflow.compile()

INPUT = {"title": "Dune"}
