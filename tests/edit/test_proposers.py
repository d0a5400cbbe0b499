"""Each way to patch, where it applies and where it must not."""

import shutil
import subprocess
from pathlib import Path

import pytest

from lockstep_smt import api
from lockstep_smt.report.suggestions import replacement_in
from lockstep_smt.report.terminal import fix_view
from lockstep_smt.report.terminal.lines import to_string

pytestmark = pytest.mark.skipif(shutil.which("git") is None, reason="needs git")

HEAD = """\
import operator
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph
from langgraph.types import Send
class State(TypedDict):
    items: list[str]
    x: int
    y: int
    log: Annotated[list[str], operator.add]
    files: Annotated[dict[str, str], operator.or_]
g = StateGraph(State)
"""
PAIR = "g.add_node(a).add_node(b)\ng.add_edge(START, 'a')\ng.add_edge(START, 'b')\n"
COLLIDE = "def a(s): return {'x': 1}\ndef b(s): return {'x': 2}\n" + PAIR
SENT = "g.add_node(w)\ng.add_conditional_edges(START, lambda s: [Send('w', {**s, 'i': i}) for i in s['items']])\n"
LOGS = "def w(s): return {'log': [s['i']]}\n" + SENT


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def fixed(body, head=HEAD):
    """The result, the kinds of change, and the source afterwards."""
    Path("app.py").write_text(f"{head}{body}graph = g.compile()\n")
    result = api.write_fix("app.py:graph", "fix.patch")
    assert Path("fix.patch").exists() == bool(result.patch.changes)
    if result.patch.changes:
        subprocess.run(["git", "apply", "fix.patch"], check=True)
    return result, [change.kind for change in result.patch.changes], Path("app.py").read_text()


def test_only_changed_keys_are_returned():
    body = "def a(s):\n    s['x'] = 1\n    return s\ndef b(s): return {**s, 'y': 2}\n"
    result, kinds, source = fixed(body + PAIR)
    assert kinds == ["changed keys"] and "return {'x': s['x']}" in source and "return {'y': 2}" in source
    shown = to_string(fix_view.render("app.py:graph", result, "fix.patch"))
    assert "no parallelism" in shown and "or, not written: add 1 ordering" in shown and "from 1 to 2" in shown


@pytest.mark.parametrize(
    "body",
    [
        "def a(s):\n    s.update(x=1)\n    return s\ndef b(s): return {'x': 2}\n" + PAIR,
        "def w(s): return s\n" + SENT,
    ],
    ids=["changed by a method", "a payload"],
)
def test_a_return_that_carries_writes_is_kept(body):
    assert "changed keys" not in fixed(body)[1]


def test_a_reducer_is_written_into_the_file_and_says_that_it_sorts():
    result, kinds, source = fixed(LOGS)
    assert kinds == ["reducer"] and "lockstep_smt" not in source
    assert "whole list is kept sorted" in result.patch.changes[0].meaning


def test_a_plain_key_gets_its_import():
    head = "import typing\nfrom langgraph.graph import START, StateGraph\nfrom langgraph.types import Send\n"
    head += "class State(typing.TypedDict):\n    items: list[str]\n    log: list[str]\ng = StateGraph(State)\n"
    _, kinds, source = fixed(LOGS.replace("**s, ", ""), head)
    assert kinds == ["reducer"] and "import Send\nfrom typing import Annotated\n" in source


@pytest.mark.parametrize(
    "body",
    [
        LOGS + "def top(s): return {'x': len(s['log'][-1])}\ng.add_node(top).add_edge('w', 'top')\n",
        "def w(s): return {'files': {'a.py': s['i']}}\n" + SENT,
    ],
    ids=["a stack", "file contents"],
)
def test_neither_patch_nor_advice_where_it_does_not_fit(body):
    result, kinds, _ = fixed(body)
    assert kinds == [] and replacement_in(result.findings[0]) is None


def test_a_copy_is_made_only_if_no_change_is_lost():
    body = "def w(s):\n    s['items'].append(s['i'])\n    return {'n': len(s['items'])}\n" + SENT
    head = HEAD.replace("    x:", "    n: Annotated[int, operator.add]\n    x:")
    result, kinds, _ = fixed(body, head)
    assert kinds == [] and "would drop the change" in result.patch.refused[0][1]
    _, kinds, source = fixed(body, head.replace("(State)", "(State, output_schema=TypedDict('Out', {'y': int}))"))
    assert kinds == ["copy"] and "deepcopy(v) if k == 'items'" in source


def test_what_cannot_be_patched_is_listed():
    result, kinds, _ = fixed(COLLIDE + "def w(s): return {'y': len(s['i'])}\n" + SENT)
    assert kinds == ["orderings"] and [race.channel for race in result.patch.left] == ["y"]
    shown = to_string(fix_view.render("app.py:graph", result, "fix.patch"))
    assert "still diverges" in shown and "proved confluent" not in shown


def test_an_accepted_race_in_a_subgraph_blocks_nothing():
    Path("pyproject.toml").write_text('[[tool.lockstep-smt.accept]]\nchannel = "log"\nreason = "any order"\n')
    outer = "inner = g.compile()\ng = StateGraph(State)\ndef ask(s): return {'y': len(inner.invoke(s)['log'])}\n"
    result, kinds, _ = fixed(LOGS + outer + "g.add_node(ask).add_edge(START, 'ask')\n" + COLLIDE)
    assert kinds == ["orderings"] and not result.patch.left and result.patch.accepted


def test_a_subgraph_and_its_helper_in_other_files():
    Path("wiring.py").write_text("def fan(to, start, names):\n    for n in names:\n        to.add_edge(start, n)\n")
    inner = COLLIDE.partition("g.add_edge")[0] + "from wiring import fan\nfan(g, START, ['a', 'b'])\n"
    Path("team.py").write_text(HEAD + inner + "team = g.compile()\n")
    result, kinds, _ = fixed("from team import team\ng.add_node('team', team).add_edge(START, 'team')\n")
    assert kinds == ["orderings"] and result.patch.changes[0].within == ("team",)
    assert api.prove("app.py:graph").verdict == "confluent"
