import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph

FAQ = {"returns": "Returns are free for 30 days.", "hours": "We open at nine."}
HANDBOOK = {"returns": "Keep the receipt.", "parking": "Use the rear lot."}

class State(TypedDict):
    topic: str
    passages: Annotated[set[str], operator.or_]

def make_retrievers():
    covered: set[str] = set()

    def retriever(corpus: dict[str, str]):
        def retrieve(state: State):
            topic = state["topic"].lower()
            if topic in covered or topic not in corpus:
                return {}
            covered.add(topic)
            return {"passages": {corpus[topic]}}
        return retrieve

    return retriever(FAQ), retriever(HANDBOOK)

search_faq, search_handbook = make_retrievers()

workflow = StateGraph(State)
workflow.add_node("search_faq", search_faq)
workflow.add_node("search_handbook", search_handbook)
workflow.add_edge(START, "search_faq")
workflow.add_edge(START, "search_handbook")
workflow.add_edge("search_faq", END)
workflow.add_edge("search_handbook", END)
graph = workflow.compile()

INPUT = {"topic": "Returns"}
