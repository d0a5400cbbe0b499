"""Loading stops where a graph would start, and proves what was built by then."""

import json
import sys
import time
from pathlib import Path
from textwrap import dedent

import pytest
from langgraph.pregel import Pregel

import lockstep_smt
from lockstep_smt.load.python.modules import forget
from lockstep_smt.load.targets import Target
from lockstep_smt.operations.python_targets import in_child
from lockstep_smt.operations.reducers import prove_reducers
from lockstep_smt.support.errors import InputError

PRELUDE = """\
import asyncio, queue, threading
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph
def join(a: list[str], b: list[str]): return a + b
class State(TypedDict):
    notes: Annotated[list[str], join]
def mark(): open("ran", "w").close()
def a(state):
    mark()
    return {"notes": ["a"]}
def b(state): return {"notes": ["b"]}
def build(*nodes):
    builder = StateGraph(State)
    for node in nodes or (a, b):
        builder.add_node(node).add_edge(START, node.__name__)
    return builder.compile()
async def drain(items): return [item async for item in items]
"""
GRAPH = "graph = build()\n"


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    (tmp_path / ".git").mkdir()
    monkeypatch.chdir(tmp_path)
    yield
    forget(["app"])
    assert not Path("ran").exists()


def app(code, name="app.py"):
    """The code starts on line 18."""
    Path(name).write_text(PRELUDE + dedent(code).lstrip("\n"))


def nodes(target="app.py:graph", stub=False):
    [found] = in_child(Target.parse(target), stub, 20, lambda loaded: iter([sorted(loaded.wiring.nodes)]))
    return found


@pytest.mark.parametrize(
    "start",
    [
        "graph.invoke({})",
        "list(graph.stream({}))",
        "graph.batch([{}, {}])",
        "graph.with_config(tags=['x']).invoke({})",
        "graph.with_retry().invoke({})",
        "(graph | str).batch([{}, {}])",
        "asyncio.run(graph.ainvoke({}))",
        "asyncio.run(graph.abatch([{}, {}]))",
        "asyncio.run(drain(graph.astream({})))",
        "asyncio.run(drain(graph.astream_events({}, version='v2')))",
        "try: graph.invoke({})\nexcept Exception: mark()",
        "try: graph.invoke({})\nfinally: mark()",
        "while True:\n  try: graph.invoke({})\n  except: pass",
        "def go():\n  try: graph.invoke({})\n  except: mark()\ntry: go()\nexcept: mark()",
        "thread = threading.Thread(target=graph.invoke, args=[{}])\nthread.start()\nthread.join()",
        "done = queue.Queue()\nthreading.Thread(target=lambda: done.put(graph.invoke({}))).start()\ndone.get()",
        "from langgraph.func import entrypoint\nentrypoint()(a).invoke(1)",
    ],
)
@pytest.mark.sampled(3)
def test_nothing_runs_from_the_start_on(start):
    app(f"{GRAPH}{start}\nmark()\n")
    assert nodes() == ["a", "b"]


def test_a_thread_cannot_start_it_after_loading():
    app(GRAPH + "threading.Timer(0.1, graph.invoke, [{}]).start()\n")
    assert list(in_child(Target.parse("app.py:graph"), False, 20, lambda _: iter([time.sleep(0.6)]))) == [None]


@pytest.mark.parametrize("target", ["app.py", "app.py:graph", "app:graph"])
@pytest.mark.parametrize("stub", [False, True])
def test_each_kind_of_target(target, stub):
    app(GRAPH + "graph.with_config(tags=['x']).invoke({})\n")
    assert nodes(target, stub) == ["a", "b"]


def test_the_race_is_found_and_replayed_on_langgraph():
    app("def c(state): return {'notes': ['c']}\ngraph = build(b, c)\nprint(graph.invoke({}))\nmark()\n")
    result = lockstep_smt.prove("app.py:graph")
    assert (result.verdict, result.findings[0].impact) == ("divergent", "depends on merge order")
    assert result.findings[0].locations[0][0].line == 6


def test_a_proof_says_where_loading_stopped():
    app("graph = build(b)\ngraph.invoke({})\ngraph = build()\n")
    result = lockstep_smt.prove("app.py:graph")
    assert result.verdict == "confluent"
    assert any("app.py:19" in assumption for assumption in result.assumptions)


@pytest.mark.parametrize(
    ("code", "target"),
    [
        ("build().invoke({})", "app.py"),
        ("def main():\n  build().invoke({})\nmain()", "app.py"),
        ("async def main():\n  return await build().ainvoke({})", "app.py:main"),
        ("def make():\n  made = build()\n  made.invoke({})\n  return made", "app.py:make"),
        ("def make():\n  made = build()\n  made.invoke({})\n  return made\ngraph = make()", "app.py:graph"),
    ],
)
def test_what_was_about_to_start_is_proved(code, target):
    app(code)
    assert nodes(target) == ["a", "b"]


@pytest.mark.parametrize(
    ("code", "target", "place"),
    [
        ("build(a).invoke({})\n" + GRAPH, "app.py:graph", "app.py:18"),
        ("def make():\n  plan = build(a).invoke({})\n  return build(*plan)", "app.py:make", "app.py:19"),
        ("import demo\n" + GRAPH, "app.py:graph", "demo.py:18"),
        ("import demo\n" + GRAPH, "app.py", "demo.py:18"),
        ("def make():\n  import demo", "app.py:make", "demo.py:18"),
    ],
)
def test_another_graph_never_passes_for_the_target(code, target, place):
    app("build(a).invoke({})", "demo.py")
    app(code)
    with pytest.raises(InputError, match=f"loading stops at {place}, where a graph would start"):
        nodes(target)


def test_reducers_before_the_start_are_checked():
    app("build().invoke({})\n")
    assert next(prove_reducers("app.py", laws=["commutative"])).name == "app.py:join"
    app("build().invoke({})\ndef later(a, b): return a\n")
    with pytest.raises(InputError, match=r"app\.py:later: loading stops"):
        list(prove_reducers("app.py"))


def test_a_spec_imports_its_reducer_and_leaves_langgraph_as_it_was():
    app("build().invoke({})\n")
    agents = [{"name": name, "writes": {"notes": [name]}} for name in "ab"]
    Path("spec.json").write_text(json.dumps({"channels": {"notes": {"reducer": "app.py:join"}}, "agents": agents}))
    before = dict(vars(Pregel)), sys.gettrace(), sys.getprofile()
    assert lockstep_smt.prove("spec.json").verdict == "divergent"
    assert (dict(vars(Pregel)), sys.gettrace(), sys.getprofile()) == before
