import re
from dataclasses import asdict
from types import SimpleNamespace

import pytest

from lockstep_smt.replay.schedules.strategies import schedules
from tests.oracle.traces import Trace, outside, traces_of

# A comment names the node, and whether it changes or reads a shared object on that line.
SOURCE = """\
import asyncio, heapq, json
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph
from langgraph.store.memory import InMemoryStore
from langgraph.types import Send

def extend(old, new):
    old.extend(new)
    return old

class State(TypedDict):
    docs: list
    q: str
    go: bool
    log: Annotated[list, extend]
    out: str

@dataclass
class Context:
    used: list = field(default_factory=list)

class Agent:
    calls = 0
    def __init__(self):
        self.name, self.last = "agent", None

COUNT, HEAP, CONSTANTS, AGENT = 0, [], {"k": 1}, Agent()

def counter():
    n = 0
    def bump():
        nonlocal n
        n += 1  # changer changes, changer reads
    return bump

bump = counter()

def push(item):
    heapq.heappush(HEAP, item)  # changer changes

def changer(state, runtime):
    global COUNT
    COUNT = CONSTANTS["k"]  # changer changes
    bump()
    with ThreadPoolExecutor() as pool:
        list(pool.map(push, [2, 1]))
    state["docs"][0]["seen"] = True  # changer changes
    state["q"] = "private"
    own = [state["q"]]
    own.append(1)
    Agent.calls = 1  # changer changes
    AGENT.last = "x"  # changer changes
    runtime.context.used.append(1)  # changer changes
    runtime.store.put(("n",), "k", {})  # changer changes
    Path("file").write_text("x")  # changer changes
    return {"log": own}

async def reader(state, runtime):
    await asyncio.sleep(1)
    seen = [COUNT]  # reader reads
    seen += [len(HEAP)]  # reader reads
    seen += [AGENT.name, CONSTANTS["k"], state.get("q"), runtime.store.get(("n",), "other")]
    seen += [AGENT.last]  # reader reads
    seen += [AGENT.calls]  # reader reads
    seen += [json.dumps(state["docs"])]  # reader reads
    seen += [runtime.store.get(("n",), "k")]  # reader reads
    seen += [Path("file").exists()]  # reader reads
    return {"out": "read"}

def route(state):
    payload = {"tally": 0}
    return [Send("worker", payload), Send("worker", payload), "nested"] if state["go"] else []

def worker(payload):
    payload["tally"] += 1  # worker changes, worker reads

def inner(state):
    HEAP.clear()  # nested changes

class Output(TypedDict):
    out: str

nested = StateGraph(State, output_schema=Output).add_node(inner).add_edge(START, "inner").compile()
builder = StateGraph(State, context_schema=Context).add_node("nested", nested)
builder.add_node(changer).add_node(reader).add_node(worker).add_node("last", lambda state: {})
builder.add_edge(START, "changer").add_edge(START, "reader").add_edge("changer", "last")
graph = builder.add_conditional_edges("changer", route).compile(store=InMemoryStore())
"""


def marked(words):
    return {number for number, line in enumerate(SOURCE.splitlines(), 1) if re.search(f"#.*{words}", line)}


@pytest.fixture(scope="module")
def traces(tmp_path_factory):
    path = tmp_path_factory.mktemp("traced") / "program.py"
    path.write_text(SOURCE)
    return traces_of(path, [{"docs": [{"seen": False}], "q": "x", "go": True}], schedules(5))


@pytest.mark.latest
@pytest.mark.parametrize(
    ("node", "read", "written", "targets"),
    [
        ("changer", {"docs", "go"}, {"log"}, {"worker", "nested"}),
        ("reader", {"docs", "q"}, {"out"}, set()),
        ("worker", set(), set(), set()),
        ("nested", set(), {"out"}, set()),
        ("last", set(), set(), set()),
    ],
)
def test_a_trace_holds_exactly_what_the_node_did(traces, node, read, written, targets):
    assert traces[node] == Trace(read, written, targets, marked(f"{node} changes"), marked(f"{node} reads"))


@pytest.mark.latest
def test_only_an_unbounded_footprint_may_lack_a_traced_item(traces):
    footprints = {node: SimpleNamespace(**asdict(trace), unbounded=False) for node, trace in traces.items()}
    assert outside(traces, footprints) == []
    footprints["changer"].targets.remove("worker")
    assert outside(traces, footprints) == ["changer: targets lacks ['worker']"]
    footprints["changer"].unbounded = True
    del footprints["last"]
    assert outside(traces, footprints) == ["last: no footprint"]
