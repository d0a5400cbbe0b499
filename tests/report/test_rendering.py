"""Reports on results that are built by hand, so that their size and content are exact."""

import itertools
from pathlib import Path

import pytest
from rich.cells import cell_len

from lockstep_smt.model.graph import Agent, Channel, Graph, Location, Write
from lockstep_smt.model.recording import Replay
from lockstep_smt.model.results import Counterexample, Finding, Fix, Result, Run, Step
from lockstep_smt.report.json.documents import result_document
from lockstep_smt.report.rules import RULES
from lockstep_smt.report.terminal import fix_view, replay_view, result_view
from lockstep_smt.report.terminal.contrast import contrast
from lockstep_smt.report.terminal.lines import to_string
from lockstep_smt.report.terminal.source import Sources


def append_race(names, swap=0, channel="log"):
    """Each agent appends its name, and the second run swaps two neighbours."""
    swapped = [*names[:swap], names[swap + 1], names[swap], *names[swap + 2 :]]
    runs = [
        Run(tuple(Step(name, 1, {}, {channel: [name]}) for name in order), {channel: list(order)})
        for order in (names, swapped)
    ]
    agents = tuple(Agent(name, writes=(Write(channel, [name]),)) for name in names)
    example = Counterexample(Graph(agents, {channel: Channel(channel, "append", initial=[])}), {}, tuple(runs))
    return Finding("reducer-order", "error", f"`{channel}` races", channel, tuple(names), counterexample=example)


def report(*findings, fix=None):
    example = findings[0].counterexample
    return to_string(result_view.render("spec.json", Result("divergent", findings, example, fix, graph=example.graph)))


def fits_a_screen(page, height=45):
    lines = page.splitlines()
    return len(lines) <= height and max(map(cell_len, lines)) <= 132


def test_values_are_folded_step_by_step():
    assert (
        "         schedule A                 schedule B\n"
        "  start  log = []                   log = []\n"
        "  1      a  log = ['a']             b  log = ['b']\n"
        "  2      b  log = ['a', 'b']        a  log = ['b', 'a']\n"
        "  3      c  log = ['a', 'b', 'c']   c  log = ['b', 'a', 'c']\n"
        "  end    log = ['a', 'b', 'c']      log = ['b', 'a', 'c']\n"
        "         ^^^ the end states differ\n"
    ) in report(append_race(["a", "b", "c"]))


def test_a_reader_that_changes_the_route():
    agents = (
        Agent("set", writes=(Write("flag"),)),
        Agent("gate", reads=("flag",), routes={"yes": ("pay",), "no": ()}),
        Agent("pay"),
    )
    graph = Graph(agents, {name: Channel(name) for name in ("flag", "unused")})
    write = Step("set", 1, {}, {"flag": 1})
    runs = (
        Run((write, Step("gate", 1, {"flag": 1}, {}, "yes"), Step("pay", 1, {}, {})), {"flag": 1}),
        Run((Step("gate", 1, {"flag": 0}, {}, "no"), write), {"flag": 1}, finished=False),
    )
    example = Counterexample(graph, {"flag": 0, "unused": 7}, runs)
    page = report(Finding("read-write-race", "error", "races", "flag", counterexample=example))
    for fact in ("reads flag = 0", "reads flag = 1", "takes route yes", "takes route no", "routes differ at gate"):
        assert fact in page
    for fact in ("both runs: flag = 0", "set writes the flag shown", "stopped inside a loop"):
        assert fact in page
    assert "unused" not in page
    assert "end states differ" not in page


@pytest.mark.parametrize("swap", [0, 5000, 9998])
def test_ten_thousand_writers(swap):
    names = [f"w{number}" for number in range(10_000)]
    finding = append_race(names, swap)
    fix = Fix(tuple(itertools.pairwise(names)), True, True, 9999, 1, 10_000)
    page = report(finding, fix=fix)
    replay = to_string(replay_view.render("race.json", Replay(finding.counterexample)))
    assert fits_a_screen(page)
    assert fits_a_screen(replay)
    [end] = [line for line in page.splitlines() if line.startswith("  end")]
    assert f"'w{swap + 1}', 'w{swap}'" in end
    assert "9,993 more" in page
    assert "the runs part here" in replay


def test_five_hundred_races_get_a_line_each():
    findings = [append_race([f"a{n}", f"b{n}"], channel=f"log{n}") for n in range(500)]
    page = report(*findings)
    assert (page.count("error[LS101]"), page.count("schedule A")) == (500, 1)
    assert "--output-format all" in page
    assert len(result_document(Result("divergent", tuple(findings)))["findings"]) == 500


def test_shared_runs_are_shown_once():
    finding = append_race(["a", "b"])
    assert report(finding, finding).count("schedule A") == 1


def test_long_names_stay_apart():
    page = report(append_race(["x" * 5000 + "1", "x" * 5000 + "2"], channel="c" * 5000))
    assert fits_a_screen(page)
    assert "x1  " in page
    assert "x2  " in page


def test_wide_characters_are_aligned():
    lines = report(append_race(["調査", "e\u0301"])).splitlines()
    rows = [line for line in lines if line.startswith(("  1", "  2"))]
    assert len({cell_len(row[: row.rindex("log =")]) for row in rows}) == 1


def test_a_lone_surrogate_is_spelt_out():
    assert b"\\ud800" in report(append_race(["\ud800", "b"], channel="\ud800")).encode()


@pytest.mark.parametrize(
    ("left", "right"),
    [
        ("x" * 500 + "a" + "y" * 500, "x" * 500 + "b" + "y" * 500),
        (list(range(500)), list(range(501))),
        (dict.fromkeys(range(500), 0), dict.fromkeys(reversed(range(500)), 0) | {250: 1}),
        (set(range(500)), set(range(501))),
        ([{"text": "x" * 500, "id": 1}], [{"text": "x" * 500, "id": 2}]),
        (10**100, 10**100 + 1),
        (["x" * 500], None),
    ],
    ids=["str", "list", "dict", "set", "nested", "int", "mixed"],
)
def test_cut_values_still_differ(left, right):
    one, two = contrast(left, right, 24)
    assert one != two
    assert max(len(one), len(two)) <= 24


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_source_lines(tmp_path, monkeypatch, encoding):
    monkeypatch.chdir(tmp_path)
    Path("spec.yaml").write_bytes("調査: append\r\nname: a\x1b\r\n".encode(encoding))
    places = [(Location("spec.yaml", 1, 5), "here"), (Location("spec.yaml", 2), "writer"), (Location("gone", 3), "x")]
    assert to_string(Sources().excerpt(places)).splitlines() == [
        "  --> spec.yaml:1:5",
        " 1 | 調査: append",
        "   |       ^^^^^^ here",
        " 2 | name: a\\x1b  <- writer",
        "  --> gone:3:1: x",
    ]


def test_a_long_source_line_is_cut_around_the_column(tmp_path):
    file = tmp_path / "spec.json"
    file.write_text("1, " * 9000 + '"notes"' + ", 1" * 9000)
    _, line, carets = to_string(Sources().excerpt([(Location(str(file), 1, 27_001), "")])).splitlines()
    assert fits_a_screen(line)
    assert line.index('"notes"') == carets.index("^^^^^^^")


@pytest.mark.parametrize("objective", ["orderings", "latency"])
def test_a_fix_claims_only_what_was_proved(objective):
    page = to_string(fix_view.describe(Fix((("a", "b"), ("b", "c")), False, False, 1, 1, 2.5, objective)))
    assert "possible" not in page
    assert "at least 1" in page
    assert "from 1 to 2.5" in page


def test_rule_codes_are_unique_and_documented():
    assert len({rule.code for rule in RULES}) == len({rule.kind for rule in RULES}) == len(RULES)
    page = (Path(__file__).parents[2] / "docs" / "rules.md").read_text("utf-8")
    for rule in RULES:
        assert f"## {rule.code} {rule.kind}" in page
