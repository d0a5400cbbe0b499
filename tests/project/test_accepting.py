import json
import operator
import shutil
from dataclasses import replace
from pathlib import Path
from typing import Annotated, TypedDict

import pytest

import lockstep_smt
from lockstep_smt.operations.accepting import accept
from lockstep_smt.project.acceptance import Acceptance
from lockstep_smt.project.comments import comments_in
from lockstep_smt.report.terminal.acceptance_view import COMMENT

pytestmark = pytest.mark.usefixtures("workspace")

FIXTURES = Path(__file__).parents[1] / "fixtures"
DESK = "examples/support_desk.json"
NOTES = 'accept = [{channel = "notes", reason = "read as a set"}]'
ANY_ORDER = [Acceptance("config", "", "LS101", "any order", "notes")]
GRAPH = """\
import operator
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph

class State(TypedDict):
    notes: Annotated[list[str], operator.add]
    status: str

def a(state):
    return {"notes": ["a"], "status": "a"}

def b(state):
    return {"notes": ["b"], "status": "b"}

graph = StateGraph(State).add_node(a).add_node(b).add_edge(START, "a").add_edge(START, "b")
"""
APPEND_ONLY = GRAPH.replace(', "status": "b"', "")


def commented(source):
    return source.replace("operator.add]", f"operator.add]  {COMMENT}")


def configure(*lines):
    Path("pyproject.toml").write_text("\n".join(["[tool.lockstep-smt]", *lines]))


def spec(*more, writers="ab", **keys):
    agents = [*({"name": name, "writes": {"notes": [name]}} for name in writers), *more]
    document = {"channels": {"notes": {"reducer": "append"}}, "agents": agents, **keys}
    Path("spec.json").write_text(json.dumps(document))
    return document


def test_from_first_finding_to_green(cli):
    configure('targets = ["agent.py:graph"]')
    Path("agent.py").write_text(GRAPH)
    assert f"at the end of agent.py:6\n        {COMMENT}\n" in cli("prove").out
    Path("agent.py").write_text(commented(GRAPH))
    status, out, _ = cli("prove")
    assert status == 1 and "error[LS102]" in out and "accepted[LS101]" in out
    Path("agent.py").write_text(commented(APPEND_ONLY))
    ran = cli("prove", "--json")
    assert (ran.status, ran.err, ran.json["ok"], ran.json["verdict"]) == (0, "", True, "divergent")
    assert [(f["accepted"], f["accepted_by"]) for f in ran.json["findings"]] == [
        ("order does not matter here", "comment")
    ]
    assert cli("prove", "--strict").status == 1
    Path("agent.py").write_text(commented(APPEND_ONLY).replace('START, "b"', '"a", "b"'))
    status, _, err = cli("prove")
    assert status == 0 and "agent.py:6: stale acceptance" in err


def test_accepted_order_hides_no_mutation_of_the_channel(cli):
    source = commented(APPEND_ONLY).replace("(state):\n", '(state):\n    state["notes"].append(str(state["notes"]))\n')
    Path("agent.py").write_text(source)
    ran = cli("prove", "agent.py:graph", "--json", "--no-fix")
    assert ran.status == 1
    assert "LS105" in [finding["code"] for finding in ran.json["findings"] if not finding["accepted"]]


@pytest.mark.parametrize(
    ("more", "keys", "status"),
    [
        ([], {}, 0),
        ([], {"semantics": "superstep"}, 0),
        ([{"name": "j", "after": ["a", "b"], "reads": ["notes"], "routes": {"again": ["a", "b"], "end": []}}], {}, 0),
        ([{"name": n, "writes": {"x": n}} for n in "cd"], {}, 1),
        ([{"name": "c", "reads": ["notes"], "writes": ["x"]}], {"dependencies": "explicit"}, 1),
        ([], {"edges": [["a", "b"], ["b", "a"]]}, 1),
        ([], {"requirements": [{"gate": "b", "after": "a"}]}, 1),
        (
            [
                {"name": "c", "updates": [{"channel": "x", "value": "1", "when": "doubt(1, 'why')"}]},
                {"name": "d", "writes": {"x": 2}},
            ],
            {"semantics": "superstep"},
            3,
        ),
    ],
)
def test_accepted_order_hides_nothing_else(cli, more, keys, status):
    configure(NOTES)
    spec(*more, **keys)
    assert cli("prove", "spec.json", "--no-fix").status == status


@pytest.mark.parametrize("semantics", ["interleaving", "superstep"])
def test_a_search_that_stopped_early_does_not_pass(semantics):
    result = lockstep_smt.prove(spec(*({"name": n, "writes": {"x": n}} for n in "cd"), semantics=semantics), fix=False)
    found = tuple(finding for finding in result.findings if finding.channel == "notes")
    judged = accept(replace(result, findings=found, all_listed=False), None, ANY_ORDER)
    assert (judged.verdict, judged.exit_status, judged.findings[-1].kind) == ("divergent", 3, "undecided")


def test_fail_on(cli):
    spec(semantics="superstep")
    assert [cli("prove", "spec.json", "--fail-on", at).status for at in ("merge-order", "timing", "raises")] == [
        1,
        0,
        0,
    ]
    configure('fail_on = "raises"')
    assert cli("prove", "spec.json").status == 0
    assert cli("prove", "spec.json", "--fail-on", "merge-order").status == 1
    assert cli("prove", DESK, "--fail-on", "timing").status == 1
    spec(*({"name": n, "writes": {"x": n}} for n in "cd"), semantics="superstep")
    assert cli("prove", "spec.json").status == 1
    assert cli("prove", "examples/deadlock.json").status == 1


def test_a_version_1_baseline_is_read_and_written(cli, monkeypatch):
    assert cli("prove", DESK, "--write-baseline", "new.json").status == 0
    assert Path("new.json").read_text() == (FIXTURES / "baseline-v1.json").read_text()
    shutil.copy(FIXTURES / "baseline-v1.json", "old.json")
    configure('baseline = "old.json"', f'targets = ["{DESK}"]')
    monkeypatch.chdir("examples")
    assert cli("prove")[::2] == (0, "")


@pytest.mark.parametrize("semantics", ["interleaving", "superstep"])
def test_a_baseline_fails_on_a_new_writer_and_reports_what_is_gone(cli, semantics):
    spec(semantics=semantics)
    cli("prove", "spec.json", DESK, "--write-baseline", "b.json", "--jobs", "2")
    assert cli("prove", "spec.json", "--baseline", "b.json")[::2] == (0, "")
    spec(writers="abc", semantics=semantics)
    assert cli("prove", "spec.json", "--baseline", "b.json").status == 1
    spec(writers="a", semantics=semantics)
    assert "stale acceptance: it matches no LS101 on `notes`" in cli("prove", "spec.json", "--baseline", "b.json").err
    cli("prove", "spec.json", "--write-baseline", "b.json")
    assert [entry["graph"] for entry in json.loads(Path("b.json").read_text())["findings"]] == [DESK]


@pytest.mark.parametrize(
    ("setting", "options", "message"),
    [
        ("fail_onn = 'raises'", [], "did you mean 'fail_on'"),
        ("accept = [{channel = 'notes'}]", [], "reason"),
        ("accept = [{channel = 'notes', reason = 'r', rule = 'LS104'}]", [], "rule"),
        ("", ["--baseline", "none.json"], "create it with --write-baseline"),
        ("", ["--write-baseline", DESK], "this is not a baseline"),
        ("", ["--strict", "--fail-on", "raises"], "accepts nothing"),
    ],
)
def test_bad_settings(cli, setting, options, message):
    configure(setting)
    status, _, err = cli("prove", DESK, *options)
    assert status == 2 and message in err


def test_comments():
    Path("s.py").write_text(
        "a: Annotated[\n  list, add\n]  # lockstep-smt: ignore[LS101, LS205] wrapped  # noqa\n"
        "# lockstep-smt: ignore[LS102] above\nb: int\n"
        "c = '# lockstep-smt: ignore[LS101] in a string'\n"
        "d: int  # lockstep-smt: ignore[LS101]  # noqa\n"
        "e: int  # lockstep-smt: ignore[LS301] no\n"
    )
    found, problems = comments_in("s.py")
    assert [(each.code, each.reason, list(each.lines)) for each in found] == [
        ("LS101", "wrapped", [1, 2, 3]),
        ("LS205", "wrapped", [1, 2, 3]),
        ("LS102", "above", [5]),
    ]
    assert [problem.split(": ")[0] for problem in problems] == ["s.py:7", "s.py:8"]


class State(TypedDict):
    notes: Annotated[list[str], operator.add]


def test_assert_confluent():
    from langgraph.graph import START, StateGraph

    def a(state):
        return {"notes": ["a"]}

    def b(state):
        return {"notes": ["b"]}

    graph = StateGraph(State).add_node(a).add_node(b).add_edge(START, "a").add_edge(START, "b").compile()
    with pytest.raises(AssertionError, match=r"(?s)the graph is divergent.*error\[LS101\].*order A"):
        lockstep_smt.assert_confluent(graph)
    configure(NOTES)
    lockstep_smt.assert_confluent(graph)
    with pytest.raises(AssertionError, match="divergent"):
        lockstep_smt.assert_confluent(graph, strict=True)
    with pytest.raises(AssertionError, match=r"(?s)is unknown.*LS301"):
        lockstep_smt.assert_confluent(DESK, timeout=1e-9)


def test_assert_order_independent():
    lockstep_smt.assert_order_independent(operator.add, type=int)
    with pytest.raises(AssertionError, match="is refuted"):
        lockstep_smt.assert_order_independent(operator.add, type=list[int])
    with pytest.raises(AssertionError, match="is unknown"):
        lockstep_smt.assert_order_independent(operator.add, type=int, timeout=1e-9)


CLOSING = """\
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph

def merge(held: dict[str, int], update: dict[str, int]) -> dict[str, int]:
    if "final" in held:
        raise ValueError("closed")
    return {**held, **update}

class State(TypedDict):
    d: Annotated[dict[str, int], merge]  # lockstep-smt: ignore[LS101] any order will do

graph = StateGraph(State)
for name, update in (("a", {"k": 1}), ("c", {"k": 2}), (CLOSER, {"final": 1})):
    graph.add_node(name, lambda state, update=update: {"d": update}).add_edge(START, name)
"""


@pytest.mark.parametrize(("closer", "raises_today"), [("b", True), ("z", False)])
@pytest.mark.slow
def test_an_order_that_raises_is_found_and_not_accepted(cli, closer, raises_today):
    Path("closing.py").write_text(CLOSING.replace("CLOSER", repr(closer)))
    assert cli("prove", "closing.py:graph", "--no-fix").status == 1
    assert cli("prove", "closing.py:graph", "--no-fix", "--fail-on", "raises").status == raises_today


def test_a_comment_on_a_later_class_of_the_same_name_accepts_nothing(cli):
    later = commented(APPEND_ONLY[APPEND_ONLY.index("class State") : APPEND_ONLY.index("def a")])
    Path("twice.py").write_text(APPEND_ONLY + later)
    assert cli("prove", "twice.py:graph", "--no-fix").status == 1
