import operator
from typing import Annotated, Literal, TypedDict

from langchain_core.language_models.fake_chat_models import ParrotFakeChatModel
from langchain_core.prompts import PromptTemplate
from langgraph.graph import END, START, StateGraph
from langgraph.types import Command, Send

model = ParrotFakeChatModel()
template = PromptTemplate.from_template("Draft lesson {number} about {topic}")

class Syllabus(TypedDict):
    topics: list[str]

class Course(TypedDict):
    handbook: str

class State(Syllabus, Course):
    lessons: Annotated[list[dict], operator.add]

def plan(state: State) -> Command[Literal["draft_lesson"]]:
    return Command(goto=[Send("draft_lesson", {"number": n, "topic": t}) for n, t in enumerate(state["topics"], 1)])

async def draft_lesson(task: dict):
    reply = await model.ainvoke(template.format(number=task["number"], topic=task["topic"]))
    return {"lessons": [{"number": task["number"], "text": str(reply.content)}]}

def bind(state: State):
    ordered = sorted(state["lessons"], key=operator.itemgetter("number"))
    return {"handbook": "\n\n".join(lesson["text"] for lesson in ordered)}

flow = StateGraph(State, input_schema=Syllabus, output_schema=Course)
flow.add_node("plan", plan)
flow.add_node("draft_lesson", draft_lesson)
flow.add_node("bind", bind)
flow.add_edge(START, "plan")
flow.add_edge("draft_lesson", "bind")
flow.add_edge("bind", END)
graph = flow.compile()

INPUT = {"topics": ["loops", "files", "loops"]}
