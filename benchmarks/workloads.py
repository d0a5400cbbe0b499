"""Generate the inputs of the speed benchmarks, each with the answer that it must get."""

import random
from collections.abc import Callable
from typing import NamedTuple

from benchmarks.measure import Record


class Workload(NamedTuple):
    """`fix` is the size of the smallest fix, where that is known and must be proved."""

    spec: Record
    confluent: bool
    fix: int | None = None


def layered(size: int, width: int = 100) -> Workload:
    def reads(i: int) -> list[str]:
        return [f"c{i - width}", f"c{(i // width - 1) * width + (i + 1) % width}"] if i >= width else []

    return Workload({"agents": [{"name": f"a{i}", "reads": reads(i), "writes": [f"c{i}"]} for i in range(size)]}, True)


def _fan(size: int, value: Callable[[int], object], reducer: str | None = None) -> Record:
    writers = [{"name": f"a{i}", "after": ["plan"], "writes": {"c": value(i)}} for i in range(size)]
    agents = [{"name": "plan"}, *writers, {"name": "report", "reads": ["c"], "writes": ["out"]}]
    return {"agents": agents} | ({"channels": {"c": {"reducer": reducer}}} if reducer else {})


def summed(size: int) -> Workload:
    return Workload(_fan(size, lambda i: i + 1, "sum"), True)


def plain(size: int) -> Workload:
    return Workload(_fan(size, lambda i: i + 1), False, size - 1)


def appended(size: int) -> Workload:
    return Workload(_fan(size, lambda i: [i + 1], "append"), False, size - 1)


def overwritten(size: int) -> Workload:
    writers = [{"name": f"a{i}", "writes": {"c": i + 1}} for i in range(size)]
    last = {"name": "last", "after": [writer["name"] for writer in writers], "writes": {"c": 0}}
    return Workload({"agents": [*writers, last]}, True)


def routers(size: int) -> Workload:
    agents: list[Record] = []
    for i in range(size):
        after = [f"x{i - 1}", f"y{i - 1}"] if i else []
        agents.append({"name": f"r{i}", "after": after, "reads": ["c"], "routes": {"x": [f"x{i}"], "y": [f"y{i}"]}})
        agents += [{"name": f"x{i}", "writes": {"c": 1}}, {"name": f"y{i}", "writes": {"c": 2}}]
    return Workload({"agents": agents}, True)


def independent(races: int) -> Workload:
    agents = [{"name": f"a{i}_{side}", "writes": {f"c{i}": side}} for i in range(races) for side in (1, 2)]
    return Workload({"agents": agents}, False, races)


def irregular(seed: int, size: int = 200, pairs: int = 30) -> Workload:
    """Each channel has two writers, neither of which is after the other."""
    chance = random.Random(seed)
    agents: list[Record] = []
    ancestors: list[set[int]] = []
    for i in range(size):
        parents = chance.sample(range(i), min(i, chance.randint(0, 2)))
        ancestors.append(set(parents).union(*(ancestors[parent] for parent in parents)))
        agents.append({"name": f"a{i}", "after": [f"a{parent}" for parent in parents], "writes": {}})
    unordered = [(early, late) for late in range(size) for early in range(late) if early not in ancestors[late]]
    for channel, pair in enumerate(chance.sample(unordered, pairs)):
        for writer in pair:
            agents[writer]["writes"][f"c{channel}"] = writer
    return Workload({"agents": agents}, False)


def dense(size: int, seed: int = 1) -> Workload:
    """Each agent writes two of `size / 2` channels, so that most agents race. Half the channels are plain."""
    chance = random.Random(seed)
    names = [f"c{i}" for i in range(max(size // 2, 2))]
    channels = {name: {"reducer": chance.choice(["append", "union"])} for name in names[::2]}
    agents: list[Record] = []
    for i in range(size):
        after = [f"a{parent}" for parent in chance.sample(range(i), min(i, chance.randint(0, 2)))]
        agents.append({"name": f"a{i}", "after": after, "reads": ["input"], "writes": chance.sample(names, 2)})
    return Workload({"channels": channels, "agents": agents}, False)


def nested_loops(depth: int) -> Workload:
    """Each loop runs the next one beside an appender. There are five agents to a loop, and one at the core."""
    agents: list[Record] = []
    for i in range(depth):
        entry, exit_ = (f"r{i + 1}", f"k{i + 1}") if i + 1 < depth else ("core", "core")
        join = {"name": f"j{i}", "after": [f"s{i}", f"f{i}", exit_], "reads": ["seen"], "writes": [f"fb{i}"]}
        agents += [
            {"name": f"r{i}", "reads": [f"fb{i}"], "routes": {"deep": [entry, f"s{i}"], "flat": [f"f{i}"]}},
            {"name": f"s{i}", "writes": ["seen"]},
            {"name": f"f{i}", "writes": ["seen"]},
            join | {"routes": {"again": [f"r{i}"], "done": [f"k{i}"]}},
            {"name": f"k{i}", "writes": [f"o{i}"]},
        ]
    agents.append({"name": "core", "writes": ["seen"]})
    return Workload({"dependencies": "explicit", "channels": {"seen": {"reducer": "append"}}, "agents": agents}, False)


_STAGE = """
def plan{i}(state): return {{"topic": state["draft"]}}
def left{i}(state): return {{"facts": state["topic"] + "?", "calls": 1}}
def right{i}(state): return {{"quotes": state["topic"] + "!", "calls": 1}}
def join{i}(state): return {{"draft": state["facts"] + state["quotes"]}}
def again{i}(state): return "again" if len(state["draft"]) < {i} else "next"
for node in (plan{i}, left{i}, right{i}, join{i}):
    builder.add_node(node)
builder.add_edge("plan{i}", "left{i}")
builder.add_edge("plan{i}", "right{i}")
builder.add_edge(["left{i}", "right{i}"], "join{i}")
builder.add_conditional_edges("join{i}", again{i}, {{"again": "plan{i}", "next": {following}}})
"""

_HEADER = """
import operator
from typing import Annotated, TypedDict
from langgraph.graph import END, START, StateGraph
class State(TypedDict):
    topic: str
    facts: str
    quotes: str
    draft: str
    calls: Annotated[int, operator.add]
builder = StateGraph(State)
builder.add_edge(START, "plan0")
"""


def looping_graph(nodes: int) -> str:
    """The source of a confluent LangGraph graph: stages of four nodes, each with a fan-out, a barrier and a loop."""
    following = [*(repr(f"plan{i}") for i in range(1, nodes // 4)), "END"]
    stages = (_STAGE.format(i=i, following=name) for i, name in enumerate(following))
    return "".join([_HEADER, *stages, "graph = builder.compile()\n"])


_KEYED = """
import operator
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph
class State(TypedDict):
    n: int
    found: Annotated[dict[str, str], operator.or_]
builder = StateGraph(State)
"""


def _fanned_out(bodies: list[str]) -> str:
    nodes = (
        f"def w{i}(state):\n{body}\nbuilder.add_node(w{i}).add_edge(START, 'w{i}')\n" for i, body in enumerate(bodies)
    )
    return "".join([_KEYED, *nodes, "graph = builder.compile()\n"])


def keyed_graph(writers: int) -> str:
    """Confluent: each parallel node writes a key of its own to one dict."""
    return _fanned_out([f"    return {{'found': {{'k{i}': str(state['n'])}}}}" for i in range(writers)])


def branching_graph(branches: int) -> str:
    """Confluent: two parallel nodes, each with this many `if`s in a row."""
    tests = "".join(f"    if state['n'] % {i + 2}:\n        notes.append('{i}')\n" for i in range(branches))
    return _fanned_out([f"    notes = []\n{tests}    return {{'found': {{'{key}': ' '.join(notes)}}}}" for key in "ab"])


def _racing(fields: str, updates: list[str]) -> str:
    head = _KEYED.replace("    n: int\n", f"    n: int\n{fields}")
    return _fanned_out([f"    return {update}" for update in updates]).replace(_KEYED, head)


def appending_graph(writers: int) -> str:
    return _racing(
        "    out: Annotated[list, operator.add]\n", [f"{{'out': [state['n'] + {i}]}}" for i in range(writers)]
    )


def wide_graph(channels: int) -> str:
    """Three nodes, which race on every channel."""
    fields = "".join(f"    c{i}: Annotated[list[str], operator.add]\n" for i in range(channels))
    return _racing(fields, [repr({f"c{i}": [word] for i in range(channels)}) for word in "xyz"])


def float_graph(writers: int) -> str:
    updates = ["{'cost': state['n'] * 0.002}", *(f"{{'cost': {i / 100}}}" for i in range(1, writers))]
    return _racing("    cost: Annotated[float, operator.add]\n", updates)


def repository(files: int, graphs: int) -> dict[str, str]:
    """Packages of plain modules, and a few graphs that each import one of them."""
    plain = "import json\n" + "".join(
        f"\n\ndef step_{i}(text):\n    return json.dumps([text, {i}])\n" for i in range(30)
    )
    sources = {f"app/part_{i // 50}/module_{i}.py": plain for i in range(files - graphs)}
    for i in range(graphs):
        sources[f"app/graphs/graph_{i}.py"] = f"import app.part_0.module_{i}\n{keyed_graph(5)}"
    return sources
