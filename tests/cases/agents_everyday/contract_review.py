from typing import TypedDict
from langchain.agents import create_agent
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.store.memory import InMemoryStore
from _scripted import scripted


class State(TypedDict, total=False):
    text: str
    legal: str
    finance: str
    report: str


lawyer = create_agent(scripted("legal"), [], system_prompt="Review the legal terms.")
accountant = create_agent(scripted("finance"), [], system_prompt="Review the payment terms.")


def review(agent, text, store):
    notes = store.get(("reviews",), "latest")
    if notes:
        text += f"\nEarlier notes: {notes.value['notes']}"
    answer = agent.invoke({"messages": [("user", text)]})["messages"][-1].content
    store.put(("reviews",), "latest", {"notes": answer})
    return answer


def legal(state: State, runtime: Runtime):
    return {"legal": review(lawyer, state["text"], runtime.store)}


def finance(state: State, runtime: Runtime):
    return {"finance": review(accountant, state["text"], runtime.store)}


def combine(state: State):
    return {"report": f"{state['legal']}\n{state['finance']}"}


builder = StateGraph(State)
builder.add_node(legal)
builder.add_node(finance)
builder.add_node(combine)
builder.add_edge(START, "legal")
builder.add_edge(START, "finance")
builder.add_edge(["legal", "finance"], "combine")
builder.add_edge("combine", END)
graph = builder.compile(store=InMemoryStore())
