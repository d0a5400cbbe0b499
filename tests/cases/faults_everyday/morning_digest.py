import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    city: str
    weather: str
    articles: list[str]
    headline: str
    digests: Annotated[list[str], operator.add]

def weather(state: State):
    return {"weather": f"Sunny in {state['city']}"}

def news(state: State):
    return {"articles": ["Bridge opens", "Team wins"]}

def rank(state: State):
    return {"headline": state["articles"][0]}

def compose(state: State):
    return {"digests": [state["weather"]]}

b = StateGraph(State)
for fn in (weather, news, rank, compose):
    b.add_node(fn)
for src, dst in [(START, "weather"), (START, "news"), ("news", "rank"),
                 ("weather", "compose"), ("rank", "compose"), ("compose", END)]:
    b.add_edge(src, dst)
graph = b.compile()

if __name__ == "__main__":
    assert len(graph.invoke({"city": "Oslo"})["digests"]) == 2
