import operator
from typing import Annotated, TypedDict

from langchain_core.language_models.fake_chat_models import ParrotFakeChatModel
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

model = ParrotFakeChatModel()
prompt = ChatPromptTemplate.from_messages([("system", "You write glossaries."), ("human", "Define {term}.")])

class State(TypedDict):
    terms: list[str]
    entries: Annotated[dict[str, str], operator.or_]
    page: str

def per_term(state: State):
    return [Send("define", {"term": term.strip().lower()}) for term in state["terms"]]

def define(task: dict):
    chain = prompt | model | StrOutputParser()
    return {"entries": {task["term"]: chain.invoke({"term": task["term"]})}}

def render(state: State):
    lines = [f"**{term}**: {state['entries'][term]}" for term in sorted(state["entries"])]
    return {"page": "\n".join(lines)}

builder = StateGraph(State)
builder.add_node("define", define)
builder.add_node("render", render)
builder.add_conditional_edges(START, per_term, ["define"])
builder.add_edge("define", "render")
builder.add_edge("render", END)
graph = builder.compile()

INPUT = {"terms": ["Mutex", "queue", "mutex "]}
