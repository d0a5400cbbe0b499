from typing import Any, TypedDict
from langgraph.graph import END, START, StateGraph

class State(TypedDict, total=False):
    text: str
    a: Any
    b: Any

from langchain_core.example_selectors import LengthBasedExampleSelector
from langchain_core.prompts import FewShotPromptTemplate, PromptTemplate
SHOT = PromptTemplate.from_template("Q: {q}")
SIZES = []

def measure(text):
    SIZES.append(len(text))
    return len(text)
PROMPT = FewShotPromptTemplate(example_prompt=SHOT, suffix="{q}", input_variables=["q"],
    example_selector=LengthBasedExampleSelector(examples=[{"q": "hi"}], example_prompt=SHOT, get_text_length=measure))

def left(s):
    return {"a": PROMPT.format(q=s["text"])}

def right(s):
    return {"b": sum(SIZES)}

builder = StateGraph(State)
builder.add_node("left", left)
builder.add_node("right", right)
builder.add_edge(START, "left")
builder.add_edge(START, "right")
builder.add_edge("left", END)
builder.add_edge("right", END)
graph = builder.compile()
INPUT = {"text": "refund my order"}
