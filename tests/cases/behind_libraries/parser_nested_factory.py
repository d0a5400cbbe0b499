"""An output parser builds nested models whose default factory draws ids."""
from typing import TypedDict
import itertools
from langchain_core.output_parsers import PydanticOutputParser
from pydantic import BaseModel, Field

from langgraph.graph import END, START, StateGraph

TASK_IDS = itertools.count(1)


class Task(BaseModel):
    title: str
    id: int = Field(default_factory=TASK_IDS.__next__)


class Plan(BaseModel):
    tasks: list[Task]


parser = PydanticOutputParser(pydantic_object=Plan)


class State(TypedDict, total=False):
    reply: str
    dev_ids: list[int]
    qa_ids: list[int]


def plan_dev(state):
    return {"dev_ids": [task.id for task in parser.parse(state["reply"]).tasks]}


def plan_qa(state):
    return {"qa_ids": [task.id for task in Plan.model_validate({"tasks": [{"title": "test"}]}).tasks]}


builder = StateGraph(State)
builder.add_node("plan_dev", plan_dev)
builder.add_node("plan_qa", plan_qa)
builder.add_edge(START, "plan_dev")
builder.add_edge(START, "plan_qa")
builder.add_edge("plan_dev", END)
builder.add_edge("plan_qa", END)
graph = builder.compile()

INPUT = {"reply": '{"tasks": [{"title": "build"}]}'}
