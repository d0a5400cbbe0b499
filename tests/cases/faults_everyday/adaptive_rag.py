from typing import Literal, TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import Command

class Question(TypedDict):
    question: str

class State(Question):
    documents: list[str]
    answer: str

def plan(state: State) -> Command[Literal["retrieve", "generate"]]:
    small_talk = state["question"].lower().startswith(("hi", "thanks"))
    return Command(goto="generate" if small_talk else "retrieve")

def retrieve(state: State):
    return {"documents": [f"About {state['question']}"]}

def build_prompt(state):
    return "\n".join(state["documents"]) + "\nQ: " + state["question"]

def generate(state: State):
    return {"answer": build_prompt(state).upper()}

b = StateGraph(State, input_schema=Question)
for fn in (plan, retrieve, generate):
    b.add_node(fn)
b.add_edge(START, "plan")
b.add_edge("retrieve", "generate")
graph = b.compile()

if __name__ == "__main__":
    assert graph.invoke({"question": "refunds"})["answer"]
    try:
        graph.invoke({"question": "hi"})
    except KeyError as e:
        assert e.args[0] == "documents"
    else:
        raise AssertionError
