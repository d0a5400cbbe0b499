"""The smallest programs on which the analysis was once wrong."""

import runpy
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

import lockstep_smt
from benchmarks.workloads import keyed_graph

HEAD = """
import logging, operator
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import Send
class State(TypedDict):
    items: list[str]
    found: Annotated[dict, operator.or_]
    out: object
def joined(*nodes):
    *first, last = nodes
    builder = StateGraph(State).add_node("last", last)
    for number, node in enumerate(first):
        builder.add_node(f"n{number}", node).add_edge(START, f"n{number}").add_edge(f"n{number}", "last")
    return builder.compile()
"""
RACY = {
    "a global that is None until one node sets it": """
        kept = None
        def put(state):
            global kept
            kept = 1
        graph = joined(put, lambda s: {"out": kept}, lambda s: {})
    """,
    "an entry that is None until one node sets it": """
        KEPT = {"k": None}
        graph = joined(lambda s: KEPT.update(k=1), lambda s: {"out": KEPT["k"]}, lambda s: {})
    """,
    "a log that is read back": """
        LINES = []
        class Keep(logging.Handler):
            def emit(self, record): LINES.append(record.getMessage())
        log = logging.Logger("kept")
        log.addHandler(Keep())
        graph = joined(lambda s: log.warning("a"), lambda s: log.warning("b"), lambda s: {"out": list(LINES)})
    """,
    "a counter that a loop carries into the values of equal keys": """
        def fan(state):
            sends, n = [], 0
            for item in state["items"]:
                n += 1
                sends.append(Send("work", {"item": item, "n": n}))
            return sends
        def work(task): return {"found": {task["item"]: task["n"]}}
        graph = StateGraph(State).add_node(work).add_conditional_edges(START, fan).compile()
    """,
    "a subgraph that writes none of its outputs, and so returns None": """
        class In(TypedDict):
            items: list[str]
        class Out(TypedDict):
            last: Annotated[int, lambda old, new: new]
        class Both(In, Out): pass
        inner = StateGraph(Both, input_schema=In, output_schema=Out).add_node("idle", lambda s: {})
        graph = StateGraph(Both).add_node("inner", inner.add_edge(START, "idle").compile())
        for n in (1, 2):
            graph.add_node(f"n{n}", lambda s, n=n: {"last": n}).add_edge(START, f"n{n}").add_edge(f"n{n}", "inner")
    """,
    "a length that is asked for as a hint": """
        ASKED = []
        class Box:
            def __init__(self, name): self.name = name
            def __iter__(self): return iter([])
            def __len__(self): return ASKED.append(self.name) or 0
        def use(name): return lambda s: {"found": {name: list(Box(name))}}
        graph = joined(use("a"), use("b"), lambda s: {"out": list(ASKED)})
    """,
    "a field that is declared as a dict and is a defaultdict": """
        import collections, dataclasses
        from langgraph.runtime import Runtime
        @dataclasses.dataclass
        class Context:
            held: dict = dataclasses.field(default_factory=lambda: collections.defaultdict(list))
        def touch(state, runtime: Runtime[Context]): runtime.context.held["k"].append(1)
        def count(state, runtime: Runtime[Context]): return {"out": len(runtime.context.held)}
        graph = StateGraph(State, context_schema=Context).add_node(touch).add_node(count)
        graph = graph.add_edge(START, "touch").add_edge(START, "count")
    """,
    "an object that an exception carries": """
        SEEN = []
        def use(name):
            def node(state):
                try:
                    raise ValueError(SEEN)
                except ValueError as error:
                    error.args[0].append(name)
            return node
        graph = joined(use("a"), use("b"), lambda s: {"out": list(SEEN)})
    """,
}
SAFE = {
    "a constant that is asked whether it is None": """
        def pick(value): return {} if value is None else {"found": {"k": 1}}
        def other(value): return {"found": {"k": 2}} if value is None else {}
        graph = joined(lambda s: pick("a"), lambda s: other("a"), lambda s: {})
    """,
    "equal slices, with a loop after them": """
        def head(state):
            update = {"found": {"k": state["items"][:1]}}
            for item in state["items"]: pass
            return update
        graph = joined(head, lambda s: {"found": {"k": s["items"][:1]}}, lambda s: {})
    """,
    "a test of the input by tasks that START sends": """
        def full(task): return {"found": {"k": 1}} if task["items"] else {}
        def empty(task): return {} if task["items"] else {"found": {"k": 2}}
        graph = StateGraph(State).add_node(full).add_node(empty).add_node("clear", lambda s: {"items": []})
        graph.add_conditional_edges(START, lambda s: [Send("full", {**s}), Send("empty", {**s})])
        graph.add_edge("full", "clear")
    """,
}


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def graph_of(source):
    Path("app.py").write_text(source)
    return runpy.run_path("app.py")["graph"]


@pytest.mark.parametrize("name", RACY)
def test_it_is_not_proved(name):
    assert lockstep_smt.prove(graph_of(HEAD + dedent(RACY[name])), fix=False).verdict != "confluent"


@pytest.mark.parametrize("name", SAFE)
def test_it_is_proved(name):
    assert lockstep_smt.prove(graph_of(HEAD + dedent(SAFE[name])), fix=False).verdict == "confluent"


@pytest.mark.slow
def test_a_tool_node_is_understood_when_it_is_the_first_thing_read():
    Path("app.py").write_text(
        "from langgraph.graph import *\nfrom langgraph.prebuilt import ToolNode\n"
        "def double(n: int):\n    'Doubles.'\n    return 2 * n\n"
        "graph = StateGraph(MessagesState).add_node('t', ToolNode([double])).add_edge(START, 't')\n"
    )
    assert subprocess.run([sys.executable, "-m", "lockstep_smt", "prove", "app.py"]).returncode == 0


@pytest.mark.parametrize(("key", "verdict", "skimmed"), [("k1", "confluent", False), ("k0", "divergent", True)])
def test_skimming_is_enough_only_for_a_race(key, verdict, skimmed, monkeypatch):
    monkeypatch.setattr("lockstep_smt.effects.langgraph.graphs._QUICK", 1)
    monkeypatch.setattr("lockstep_smt.effects.langgraph.graphs._FOR_EACH_NODE", 0)
    monkeypatch.setattr("lockstep_smt.effects.langgraph.graphs._USUAL", 1_000_000)
    graph = graph_of(keyed_graph(2).replace("'k1': str(", f"'{key}': '!' + str("))
    result = lockstep_smt.prove(graph, fix=False)
    assert (result.verdict, result.graph.skimmed) == (verdict, skimmed)
    assert not lockstep_smt.prove(graph, fix=False, thorough=True).graph.skimmed
