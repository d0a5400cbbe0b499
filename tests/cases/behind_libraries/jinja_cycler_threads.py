from typing import Any, TypedDict
from concurrent.futures import ThreadPoolExecutor
from jinja2 import Environment
from jinja2.utils import Cycler
from langgraph.graph import START, StateGraph

class State(TypedDict, total=False):
    text: str
    rows: list

env = Environment()
env.globals["stripe"] = Cycler("odd", "even")
ROW = env.from_string("<tr class={{ stripe.next() }}>{{ word }}</tr>")

def row(word):
    return ROW.render(word=word)

def table(state):
    with ThreadPoolExecutor(2) as pool:
        return {"rows": list(pool.map(row, state["text"].split()))}

builder = StateGraph(State)
builder.add_node("table", table)
builder.add_edge(START, "table")
graph = builder.compile()
