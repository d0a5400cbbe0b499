"""The HTML report and the drawings of `export`. Those that take `browser` run the page in Chromium."""

import itertools
import json
import re
import shutil
from html.parser import HTMLParser
from pathlib import Path

import pytest
from chromium import Browser

from lockstep_smt.cli import main
from lockstep_smt.model import types
from lockstep_smt.model.graph import Channel
from lockstep_smt.replay.folds import fold
from lockstep_smt.report.diagram import Arrow, Box, Diagram
from lockstep_smt.report.html.layout import layout

ROOT = Path(__file__).parents[2]
DESK = str(ROOT / "examples" / "support_desk.json")
NAMES = ['"><img src=x onerror=top.x=1>', "</script><script>top.x=1", "a|b\n`c` &amp; \\N \u00e9"]
HOSTILE = {
    "channels": {NAMES[2]: {"reducer": "append"}},
    "agents": [
        {"name": NAMES[2], "routes": {NAMES[0]: NAMES[:2]}},
        *({"name": name, "writes": {NAMES[2]: [name]}} for name in NAMES[:2]),
    ],
}
LANGGRAPH = """
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph

def newest_first(held: list[str], update: list[str]) -> list[str]:
    return update + held

class State(TypedDict):
    log: Annotated[list[str], newest_first]

graph = StateGraph(State)
graph.add_node("a", lambda state: {"log": ["a"]})
graph.add_node("b", lambda state: {"log": ["b"]})
graph.add_edge(START, "a")
graph.add_edge(START, "b")
"""


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("hostile.json").write_text(json.dumps(HOSTILE))

    def command(*arguments, status):
        found = main(arguments)
        out, err = capsys.readouterr()
        assert found == status, err
        return out

    return command


@pytest.fixture
def report(run, tmp_path):
    def write(*targets, status=1):
        path = tmp_path / "report.html"
        path.write_text(run("prove", *targets, "--output-format", "html", status=status), "ascii")
        return path

    return write


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    if (program := shutil.which("chromium") or shutil.which("google-chrome")) is None:
        pytest.skip("neither chromium nor google-chrome is on PATH")
    started = Browser(program, tmp_path_factory.mktemp("profile"))
    try:
        started.start()
        yield started
    finally:
        started.close()


@pytest.fixture
def browser(chromium):
    yield chromium
    assert chromium.seen("Runtime.exceptionThrown", "Log.entryAdded") == []
    assert len(chromium.seen("Network.requestWillBeSent")) == 1, "the page loads something besides itself"


def test_stepping_by_mouse_and_keyboard(report, browser):
    def notes():
        return browser.each(".state tbody tr:first-child td")

    browser.open(report(DESK))
    assert browser.each(".racing", "e.dataset.name") == ["billing", "orders", "notes"]
    assert browser.each(".marker", "e.parentNode.dataset.name") == ["billing", "orders"]
    assert notes() == ["['refund due']", "['shipped']"]
    browser.press("ArrowRight")
    assert notes() == ["['refund due', 'shipped']", "['shipped', 'refund due']"]
    browser.click("[data-move='-1']")
    assert notes() == ["['refund due']", "['shipped']"]
    browser.press("Home")
    browser.press("ArrowLeft")
    assert (notes(), browser.each(".differs")) == (["[]", "[]"], [])
    browser.press("End")
    assert browser.each(".differs th") == ["notes", "reply"]
    browser.click(".steps tbody tr:nth-child(2)")
    assert browser.each(".marker", "e.parentNode.dataset.name") == ["triage", "triage"]
    assert browser.each(".arrow.added", "getComputedStyle(e).display") == ["inline"]
    browser.click(".show-fix")
    assert browser.each(".arrow.added", "getComputedStyle(e).display") == ["none"]


def test_a_langgraph_reducer_that_stayed_in_its_process(report, browser):
    Path("agent.py").write_text(LANGGRAPH)
    browser.open(report("agent.py:graph"))
    browser.press("ArrowRight")
    assert sorted(browser.each(".state td")) == ["['a', 'b']", "['b', 'a']"]
    assert len(browser.each(".arrow.added")) == len(browser.each(".arrow.removed")) == 1


def test_hostile_names_stay_text_in_the_browser(report, browser):
    browser.open(report("hostile.json"))
    assert browser.evaluate("[window.x, document.images.length, document.scripts.length]") == [None, 0, 1]
    assert sorted(browser.each(".state td")) == sorted(repr([name]) for name in NAMES[:2])
    assert browser.each(".marker", "e.parentNode.dataset.name") == NAMES[:2]


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_both_colour_schemes_on_a_narrow_screen(report, browser, scheme):
    def brightness(selector, style):
        colour = browser.each(selector, f"getComputedStyle(e).{style}")[0]
        return sum(map(int, re.findall(r"\d+", colour)[:3])) / 3

    browser.open(report(DESK), scheme, width=420)
    assert (brightness("body", "backgroundColor") < 60) == (scheme == "dark")
    assert abs(brightness(".box text", "fill") - brightness(".box rect", "fill")) > 150
    assert browser.evaluate("document.documentElement.scrollWidth <= innerWidth")


@pytest.mark.parametrize("width", [10, 199])
def test_200_nodes_stay_usable(report, browser, width):
    agents = [{"name": f"n{n}", "after": [f"n{max(n - width, 0)}"] if n else []} for n in range(200)]
    for number in (150, 151):
        agents[number]["writes"] = {"key": number}
    Path("large.json").write_text(json.dumps({"agents": agents}))
    browser.open(report("large.json"))

    def in_view(selector):
        [canvas], boxes = (browser.each(s, "e.getBoundingClientRect().toJSON()") for s in (".canvas", selector))
        return all(
            canvas["left"] <= b["x"] <= canvas["right"] and canvas["top"] <= b["y"] <= canvas["bottom"] for b in boxes
        )

    boxes = browser.each(".agent rect", "e.getBoundingClientRect().toJSON()")
    assert len(boxes) == 200 and min(box["height"] for box in boxes) > 15
    for a, b in itertools.combinations(boxes, 2):
        assert a["right"] < b["left"] or b["right"] < a["left"] or a["bottom"] < b["top"] or b["bottom"] < a["top"]
    assert in_view(".box:has(.run-A)")
    browser.click(".find")
    browser.call("Input.insertText", text="n199")
    assert len(browser.each(".found")) == 1 and in_view(".found")
    browser.click("[data-zoom=fit]")
    assert in_view(".box")


def test_several_targets_and_one_that_fails_to_load(report):
    examples = [str(ROOT / "examples" / name) for name in ("research_loop.yaml", "deadlock.json")]
    page = report("hostile.json", *examples, "<u>.json", status=2).read_text()
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda name, attributes: tags.append((name, dict(attributes)))
    parser.feed(page)
    names = [name for name, _ in tags]
    assert [names.count(name) for name in ("article", "svg", "script", "img", "u")] == [4, 3, 1, 0, 0]
    assert [given["href"] for _, given in tags if "href" in given] == [f"#target-{n}" for n in range(4)]
    assert all(words in page for words in ("Waves and critical path", "Reducer laws", "not checked", "LS104"))


def test_mermaid_and_dot_draw_the_races_and_the_fix(run):
    mermaid, dot = (run("export", DESK, "--format", form, status=0) for form in ("mermaid", "dot"))
    assert all(line in mermaid for line in ('n1["billing"]:::racing', 'n0 -.->|"money"| n1', "n1 ==>"))
    assert 'n5 [label="notes", shape=cylinder' in dot and 'n1 -> n2 [style=bold, label="fix: add"' in dot


def test_hostile_names_stay_text_in_mermaid_and_dot(run):
    mermaid, dot = (run("export", "hostile.json", "--format", form, status=0) for form in ("mermaid", "dot"))
    labels = re.findall(r'"([^"]*)"', mermaid)
    assert all(re.fullmatch(r"([\w .,-]|#\d+;)+", label) for label in labels)
    assert set(NAMES[:2]) <= {re.sub(r"#(\d+);", lambda match: chr(int(match[1])), label) for label in labels}
    assert r'label="a|b\\n`c` &amp;amp; \\N' in dot
    assert "script" not in (bare := re.sub(r'"(\\.|[^"\\\n])*"', "", dot)) and "img" not in bare


def test_layout_untangles_and_takes_cycles():
    centres = layout([50] * 4, [(0, 3), (1, 2)]).centres
    assert (centres[0] < centres[1]) == (centres[3] < centres[2])
    placed = layout([50] * 3, [(0, 1), (1, 2), (2, 0), (1, 1)])
    assert len({y for _, y in placed.centres}) == 3 and len(placed.bends[2, 0]) == 1
    assert layout([], []).centres == []


def test_a_graph_too_large_to_draw_keeps_its_races():
    whole = Diagram(tuple(Box(str(n), racing=n == 8) for n in range(10)), tuple(Arrow(n, n + 1) for n in range(9)))
    part = whole.around_races(3)
    assert ([box.name for box in part.boxes], part.arrows) == (["7", "8", "9"], (Arrow(0, 1), Arrow(1, 2)))


@pytest.mark.parametrize(
    ("reducer", "type_", "values"),
    [
        *((name, types.INT, [0, 1, 2]) for name in ("last", "sum", "max", "min")),
        *((name, types.BOOL, [False, True]) for name in ("any", "all")),
        ("sum", types.FLOAT, [0.1, 0.2, 0.3, 1e16]),
        ("append", types.ANY, [[], [1], [2]]),
        ("concat", types.STR, ["", "a", "b"]),
        ("union", types.ANY, [set(), {1}, {2}]),
        ("merge", types.ANY, [{}, {1: 1}, {1: 2}, {2: 1}]),
    ],
)
def test_the_laws_shown_for_built_in_reducers(reducer, type_, values):
    channel = Channel("c", reducer, type_)

    def f(held, *updates):
        return fold(channel, held, updates)

    outcomes = [
        (f(s, a, b) == f(s, b, a), f(a, b) == f(b, a), f(s, a, b) == f(s, f(a, b)), f(s, a, a) == f(s, a))
        for s, a, b in itertools.product(values, repeat=3)
    ]
    assert channel.builtin.laws(channel.held) == tuple(map(all, zip(*outcomes, strict=True)))
