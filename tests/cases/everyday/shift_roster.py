import itertools
from concurrent.futures import ThreadPoolExecutor
from typing import TypedDict

from langgraph.graph import END, START, StateGraph

class State(TypedDict):
    shifts: list[str]
    staff: list[str]
    roster: list[dict]
    notice: str

def fill_shifts(state: State):
    rota = itertools.cycle(state["staff"] or ["agency"])

    def fill(shift: str) -> dict:
        hours = 10 if "night" in shift.lower() else 8
        return {"shift": shift, "hours": hours, "person": next(rota)}

    with ThreadPoolExecutor(max_workers=3) as pool:
        return {"roster": list(pool.map(fill, state["shifts"]))}

def post_notice(state: State):
    return {"notice": "\n".join(f"{row['shift']}: {row['person']}" for row in state["roster"])}

builder = StateGraph(State)
builder.add_node("fill_shifts", fill_shifts)
builder.add_node("post_notice", post_notice)
builder.add_edge(START, "fill_shifts")
builder.add_edge("fill_shifts", "post_notice")
builder.add_edge("post_notice", END)
graph = builder.compile()

INPUT = {"shifts": ["Mon day", "Mon night", "Tue day"], "staff": ["Ida", "Raj"]}
