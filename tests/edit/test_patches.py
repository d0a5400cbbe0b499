"""Every patch is applied with git, proved, and run on real LangGraph."""

import asyncio
import copy
import json
import runpy
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path
from typing import Any

import pytest
from langgraph.errors import InvalidUpdateError

import lockstep_smt
from lockstep_smt import api
from lockstep_smt.model.results import Result
from lockstep_smt.support.errors import InputError

HEAD = """\
import os
from typing import TypedDict
import langgraph.graph as lg
from langgraph.graph import END, START, StateGraph
class State(TypedDict):
    x: int
def a(state): return {'x': 1}
def b(state): return {'x': 2}
def c(state): return {}
def j(state): return {}
INPUTS = [{'x': 0}]
g = StateGraph(State).add_node(a).add_node(b).add_node(j)
"""
TAIL = "graph = g.compile()\n"

pytestmark = pytest.mark.skipif(shutil.which("git") is None, reason="needs git")


@pytest.fixture(autouse=True)
def _in_own_folder(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.chdir(tmp_path)


def runs(file: str, may_raise: bool = False) -> list[Counter[str]]:
    """How often each node runs on each input, with "raised" counted for a collision."""
    names = runpy.run_path(file)

    async def count(inputs: Any) -> Counter[str]:
        events = names["graph"].astream(copy.deepcopy(inputs), stream_mode="tasks")
        started: Counter[str] = Counter()
        try:
            async for event in events:
                started[event["name"]] += "input" in event
        except InvalidUpdateError:
            assert may_raise, "the patched graph raises"
            return Counter({**started, "raised": 1})
        return started

    return [asyncio.run(count(inputs)) for inputs in names["INPUTS"]]


def patch_and_check(file: str) -> Result:
    original = Path(file).read_bytes()
    result = api.write_fix(f"{file}:graph", "fix.patch")
    assert Path(file).read_bytes() == original
    assert result.fix is not None
    assert result.fix.unwritten is None
    before = runs(file, may_raise=True)
    subprocess.run(["git", "apply", "fix.patch"], check=True)
    assert lockstep_smt.prove(f"{file}:graph").verdict == "confluent"
    for old, new in zip(before, runs(file), strict=True):
        # A run that raised shows only its start.
        if old.pop("raised", 0):
            assert old.keys() <= new.keys()
            assert max(old.values()) > 1 or max(new.values()) == 1
        else:
            assert old.keys() == new.keys()
            assert new <= old
    return result


STYLES = {
    "entry points": (
        "g.set_entry_point('a')\ng.set_entry_point(key='b')  # second\n",
        "g.set_entry_point('a')\ng.add_edge('a', 'b')  # second\n",
    ),
    "chain on one line": (
        'g.add_edge(START, "a").add_edge(START, "b").add_edge("a", "j").add_edge("b", "j")\n',
        'g.add_edge(START, "a").add_edge("a", "b").add_edge("b", "j")\n',
    ),
    "chain on several lines": (
        "(\n  g.add_edge(lg.START, 'a')\n  .add_edge(lg.START, 'b')  # é\n"
        "  .add_edge('a', 'j')\n  .add_edge('b', 'j')\n)\n",
        "(\n  g.add_edge(lg.START, 'a')\n  .add_edge('a', 'b')  # é\n  .add_edge('b', 'j')\n)\n",
    ),
    "comments around dropped links": (
        "(\n  g.add_edge(START, 'a')\n  .add_edge(START, 'b')\n"
        "  .add_edge('b', 'j')  # kept\n  # above\n  .add_edge('a', 'j')  # gone\n)\n",
        "(\n  g.add_edge(START, 'a')\n  .add_edge('a', 'b')\n  .add_edge('b', 'j')  # kept\n  # above\n)\n",
    ),
    "comments around dropped statements": (
        "g.add_edge(START, 'a'); g.add_edge(START, 'b')\n\n# join\ng.add_edge('a', 'j')\ng.add_edge('b', 'j')\n",
        "g.add_edge(START, 'a'); g.add_edge('a', 'b')\n\n# join\ng.add_edge('b', 'j')\n",
    ),
    "loop on one line": (
        "from langgraph.graph import START as S\nfor n in (a, b): g.add_edge(S, n.__name__)\n",
        "from langgraph.graph import START as S\ng.add_edge(S, 'a')\ng.add_edge('a', 'b')\n",
    ),
    "tabs and keywords": (
        "if g:\n\tg.add_edge('__start__', 'a')\n\tg.add_edge(\n\t\tend_key='b',\n\t\tstart_key='__start__',\n\t)\n",
        "if g:\n\tg.add_edge('__start__', 'a')\n\tg.add_edge(\n\t\tend_key='b',\n\t\tstart_key='a',\n\t)\n",
    ),
    "constants": (
        "A = 'a'\nB = 'b'\ng.add_edge(START, A)\ng.add_edge(START, B)\n",
        "A = 'a'\nB = 'b'\ng.add_edge(START, A)\ng.add_edge(A, B)\n",
    ),
    "loop": (
        "NAMES = ['a', 'b']\nfor n in NAMES:\n    g.add_edge(START, n)\n    g.add_edge(n, 'j')\n",
        "NAMES = ['a', 'b']\ng.add_edge(START, 'a')\ng.add_edge('a', 'b')\ng.add_edge('b', 'j')\n",
    ),
    "computed names": (
        "for n in 'AB':\n    g.add_edge(START, n.lower())  # in\n    g.add_edge(n.lower(), 'j')\n",
        "for n in 'AB':\n    # in\n    if n.lower() == 'b':\n        g.add_edge('a', 'b')\n    else:\n"
        "        g.add_edge(START, n.lower())\n    if n.lower() not in ['a']:\n        g.add_edge(n.lower(), 'j')\n",
    ),
    "helper": (
        "def start(to, name):\n    to.add_edge(START, name)\nstart(g, 'a')\nstart(g, name='b')\n",
        "def start(to, name):\n    if name == 'b':\n        to.add_edge('a', 'b')\n    else:\n"
        "        to.add_edge(START, name)\nstart(g, 'a')\nstart(g, name='b')\n",
    ),
    "node added after its edges": (
        "g.add_edge(START, 'a').add_edge(START, 'b').add_edge(START, 'c')\n"
        "g.add_edge('a', 'j')\ng.add_edge('b', 'j')\ng.add_edge('c', 'j')\ng.add_node(c)\n",
        "g.add_edge(START, 'a').add_edge('a', 'b').add_edge(START, 'c')\ng.add_node(c)\ng.add_edge(['b', 'c'], 'j')\n",
    ),
}


@pytest.mark.parametrize("style", STYLES)
@pytest.mark.sampled(7)
def test_style_is_kept(style: str) -> None:
    before, after = STYLES[style]
    Path("styled.py").write_text(HEAD + before + TAIL, "utf-8")
    patch_and_check("styled.py")
    assert Path("styled.py").read_text("utf-8") == HEAD + after + TAIL


def test_windows_file_below_the_top_of_a_repository(monkeypatch: pytest.MonkeyPatch) -> None:
    subprocess.run(["git", "init", "-q"], check=True)
    Path("app/my graphs").mkdir(parents=True)
    monkeypatch.chdir("app")
    text = "\ufeff" + HEAD + "g.add_edge(START, 'a')\ngraph = g.add_edge(START, 'b').compile()"
    file = Path("my graphs/crlf.py")
    file.write_bytes(text.replace("\n", "\r\n").encode())
    patch_and_check(str(file))
    assert file.read_bytes() == text.replace("START, 'b'", "'a', 'b'").replace("\n", "\r\n").encode()


def test_edges_in_another_module() -> None:
    Path("wired.py").write_text(HEAD + "g.add_edge(START, 'a')\ng.add_edge(START, 'b')\n")
    Path("front.py").write_text("from wired import g\n" + TAIL)
    api.write_fix("front.py:graph", "fix.patch")
    subprocess.run(["git", "apply", "fix.patch"], check=True)
    assert lockstep_smt.prove("front.py:graph").ok


@pytest.mark.parametrize(
    "edges",
    [
        "for n in os.environ.get('NO_SUCH_NAMES', 'a b').split():\n    g.add_edge(START, n)\n",
        "g.add_edge(START, 'a')\ng.add_edge(START, 'b')\ng.set_entry_point('b')\n",
        "def s(to, n):\n    to.add_edge(START, n)\ns(g, 'a')\ns(g, 'b')\ns(StateGraph(State), 'b')\n",
    ],
    ids=["computed", "added twice", "helper of two graphs"],
)
@pytest.mark.exhaustive
def test_edits_are_printed_where_no_patch_is_safe(edges: str) -> None:
    Path("loose.py").write_text(HEAD + edges + TAIL)
    command = [sys.executable, "-m", "lockstep_smt", "fix", "loose.py:graph", "-o", "fix.patch"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert '- add_edge(START, "b")\n      + add_edge("a", "b")' in done.stdout
    assert not Path("fix.patch").exists()


def test_a_patch_never_replaces_source() -> None:
    with pytest.raises(InputError, match="is a patch"):
        api.write_fix("agent.py:graph", "agent.py")


def spec(edges: str, writes: dict[str, list[str]], **routes: dict[str, list[str]]) -> dict[str, Any]:
    pairs = [edge.split(">") for edge in edges.split()]
    routed = [name for own in routes.values() for targets in own.values() for name in targets]
    names = sorted({*routed, *writes, *(name for pair in pairs for name in pair)} - {"START", "END"})
    agents = [{"name": name, "writes": writes.get(name, []), "routes": routes.get(name, {})} for name in names]
    return {"semantics": "superstep", "channels": {"log": {"reducer": "append"}}, "agents": agents, "edges": pairs}


def fan_out(size: int, *channels: str) -> dict[str, Any]:
    writes = {f"n{n:02}": [channels[n % len(channels)]] for n in range(size)}
    return spec(" ".join(f"START>{name} {name}>join" for name in writes), writes)


BOTH = {"a": ["x"], "b": ["x"]}
SPECS = {
    "wide": (fan_out(19, "log"), 18, 20),
    "several channels": (fan_out(19, "log", "x", "y"), 16, 8),
    "star": (spec("START>a START>b START>c", {"a": ["x", "y"], "b": ["x"], "c": ["y"]}), 1, 2),
    "long branch first": (spec("START>a START>b b>c", BOTH), 1, 2),
    "two levels": (spec("START>a START>b a>c b>d", BOTH | {"c": ["y"], "d": ["y"]}), 1, 3),
    "one route": (spec("START>r s>a s>b a>j b>j c>j", BOTH, r={"1": ["s"], "2": ["c"]}), 1, 5),
    "loop": (spec("START>s s>a s>b s>c a>j b>j c>j", BOTH, j={"again": ["s"], "stop": ["END"]}), 1, 4),
    "join at the head of a loop": (spec("START>r s>a s>b a>r b>r", BOTH, r={"go": ["s"], "stop": ["END"]}), 1, 4),
    "router delayed": (spec("START>r START>s s>a", BOTH, r={"1": ["b"], "2": ["END"]}), 1, 3),
}


@pytest.mark.parametrize("name", SPECS)
def test_a_spec_is_fixed_by_its_orderings(name: str) -> None:
    document, count, path = SPECS[name]
    Path("spec.json").write_text(json.dumps(document))
    fix = api.write_fix("spec.json", "fixed.json").fix
    assert fix is not None
    assert (len(fix.orderings), fix.optimal, fix.critical_path_after) == (count, True, path)
    fixed = lockstep_smt.prove("fixed.json")
    assert (fixed.verdict, fixed.findings) == ("confluent", ())


@pytest.mark.parametrize(
    ("ordering", "reason"),
    [(["a", "r"], "cycle"), (["a", "b"], "only a route"), (["a", "d"], "same conditions")],
)
def test_an_ordering_that_edges_cannot_express(ordering: list[str], reason: str) -> None:
    document = spec("START>r START>d", {}, r={"1": ["a", "b"], "2": ["c"]})
    with pytest.raises(InputError, match=reason):
        lockstep_smt.prove(document | {"orderings": [ordering]})
