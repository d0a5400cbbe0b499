from typing import Annotated, TypedDict

from langchain_core.language_models.fake_chat_models import ParrotFakeChatModel
from langchain_core.messages import AIMessage
from langgraph.graph import START, StateGraph
from langgraph.graph.message import add_messages

llm = ParrotFakeChatModel()

class Advice(TypedDict):
    messages: Annotated[list, add_messages]

class Trip(TypedDict):
    city: str

class State(Trip, Advice):
    pass

def make_advisor(subject: str):
    def advise(state: State):
        reply = llm.invoke(f"Suggest {subject} in {state['city']}")
        return {"messages": [AIMessage(content=reply.content, name=subject)]}

    sub = StateGraph(State, input_schema=Trip, output_schema=Advice)
    sub.add_node("advise", advise)
    sub.add_edge(START, "advise")
    return sub.compile()

builder = StateGraph(State)
builder.add_node("food", make_advisor("restaurants"))
builder.add_node("sights", make_advisor("museums"))
builder.add_edge(START, "food")
builder.add_edge(START, "sights")
graph = builder.compile()

INPUT = {"city": "Porto", "messages": []}
