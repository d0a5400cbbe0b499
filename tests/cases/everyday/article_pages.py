import operator
import re
from pathlib import Path
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

SITE = Path("site")

class Article(TypedDict):
    title: str
    body: str

class State(TypedDict):
    articles: list[Article]
    written: Annotated[int, operator.add]

def slugify(title: str) -> str:
    return re.sub(r"[^a-z0-9]+", "-", title.lower()).strip("-") or "untitled"

def per_article(state: State):
    return [Send("write_page", article) for article in state["articles"]]

def write_page(article: Article):
    SITE.mkdir(exist_ok=True)
    (SITE / f"{slugify(article['title'])}.md").write_text(f"# {article['title']}\n\n{article['body']}\n")
    return {"written": 1}

workflow = StateGraph(State)
workflow.add_node("write_page", write_page)
workflow.add_conditional_edges(START, per_article, ["write_page"])
workflow.add_edge("write_page", END)
graph = workflow.compile()

INPUT = {"articles": [{"title": "Learn C", "body": "Pointers."}, {"title": "Learn C++", "body": "Templates."}]}
