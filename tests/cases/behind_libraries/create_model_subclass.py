"""create_model makes a subclass, which its base registers."""
from typing import TypedDict
from pydantic import BaseModel, create_model

from langgraph.graph import END, START, StateGraph

FORMS = {}


class Form(BaseModel):
    def __init_subclass__(cls, **kwargs):
        super().__init_subclass__(**kwargs)
        FORMS[cls.__name__] = cls


class Contact(Form):
    email: str


class State(TypedDict, total=False):
    fields: list[str]
    catalogue: list[str]


def design_form(state):
    survey = create_model("Survey", __base__=Form, rating=(int, 0))
    return {"fields": list(survey.model_fields)}


def list_forms(state):
    return {"catalogue": sorted(FORMS)}


builder = StateGraph(State)
builder.add_node("design_form", design_form)
builder.add_node("list_forms", list_forms)
builder.add_edge(START, "design_form")
builder.add_edge(START, "list_forms")
builder.add_edge("design_form", END)
builder.add_edge("list_forms", END)
graph = builder.compile()

INPUT = {}
