from typing import TypedDict

from langchain_core.language_models.fake_chat_models import ParrotFakeChatModel
from langgraph.graph import END, START, StateGraph

model = ParrotFakeChatModel()

class State(TypedDict):
    problem: str
    hint: str
    example: str

def ask(instruction: str, history: list[str] = []) -> str:
    history.append(instruction)
    return model.invoke("\n".join(history)).content

def give_hint(state: State):
    return {"hint": ask(f"Give one hint for: {state['problem']}")}

def give_example(state: State):
    return {"example": ask(f"Show a similar worked example to: {state['problem']}")}

builder = StateGraph(State)
builder.add_node("give_hint", give_hint)
builder.add_node("give_example", give_example)
builder.add_edge(START, "give_hint")
builder.add_edge(START, "give_example")
builder.add_edge("give_hint", END)
builder.add_edge("give_example", END)
graph = builder.compile()

INPUT = {"problem": "2x + 3 = 9"}
