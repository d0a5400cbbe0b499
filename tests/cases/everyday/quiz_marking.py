import operator
from typing import Annotated, TypedDict

from langgraph.graph import END, START, StateGraph
from langgraph.types import Send

class Paper(TypedDict):
    submissions: list[dict[str, str]]
    key: str

class Gradebook(TypedDict):
    grades: dict[str, int]

class State(Paper, Gradebook):
    marks: Annotated[list[int], operator.add]

def hand_out(state: State):
    return [Send("mark", {"answers": s.get("answers", ""), "key": state["key"]}) for s in state["submissions"]]

def mark(task: dict):
    return {"marks": [sum(given == right for given, right in zip(task["answers"], task["key"]))]}

def enter_grades(state: State):
    names = [s.get("student", "?") for s in state["submissions"]]
    return {"grades": dict(zip(names, state["marks"]))}

workflow = StateGraph(State, input_schema=Paper, output_schema=Gradebook)
workflow.add_node("mark", mark)
workflow.add_node("enter_grades", enter_grades)
workflow.add_conditional_edges(START, hand_out, ["mark"])
workflow.add_edge("mark", "enter_grades")
workflow.add_edge("enter_grades", END)
graph = workflow.compile()

INPUT = {"submissions": [{"student": "Ann", "answers": "abc"}, {"student": "Bo", "answers": "acc"}], "key": "abc"}
