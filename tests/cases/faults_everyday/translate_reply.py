from typing import Literal, TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import Command

class Input(TypedDict):
    text: str
    language: str

class State(Input):
    translated: bool
    english: str
    reply: str

def detect(state: State) -> Command[Literal["translate", "answer"]]:
    if state["language"] == "en":
        return Command(update={"translated": False}, goto="answer")
    return Command(goto="translate")

def translate(state: State):
    return {"translated": True, "english": "en:" + state["text"]}

def answer(state: State):
    text = state["english"] if state["translated"] else state["text"]
    return {"reply": "Re " + text}

b = StateGraph(State, input_schema=Input)
for fn in (detect, translate, answer):
    b.add_node(fn)
b.add_edge(START, "detect")
b.add_edge("translate", "answer")
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"text": "a", "language": "en"})["reply"] == "Re a"
    assert graph.invoke({"text": "a", "language": "fr"})["reply"] == "Re en:a"
