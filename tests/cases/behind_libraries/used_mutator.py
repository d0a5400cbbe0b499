import bs4
SOUP = bs4.BeautifulSoup("<p>a</p><b>c</b>")
def left(s): return {"a": str(SOUP.p.extract())}
def right(s): return {"b": SOUP.get_text()}
from typing import TypedDict
from langgraph.graph import START, StateGraph
class State(TypedDict):
    text: str
    a: object
    b: object
graph = StateGraph(State).add_node(left).add_node(right).add_edge(START, "left").add_edge(START, "right").compile()
