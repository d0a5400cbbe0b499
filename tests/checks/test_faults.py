"""State faults: the labelled programs, and how a fault fails a run and is accepted."""

import html
import importlib.util
import json
import sys
from pathlib import Path

import pytest

import lockstep_smt
from lockstep_smt.testing import assert_confluent

pytestmark = pytest.mark.usefixtures("workspace")

CASES = Path(__file__).parents[1] / "cases"
LABELLED = [
    pytest.param(folder / f"{name.removesuffix('.py')}.py", label, id=name)
    for folder in sorted(CASES.glob("faults*"))
    for name, label in json.loads((folder / "labels.json").read_text()).items()
]
# Faults that no rule names yet. They must at least get no other finding.
MISSED = ("cart_tools", "page_crawler")
APP = """from typing import TypedDict
from langgraph.graph import START, StateGraph
class State(TypedDict):
    rating: str
def rate(state):
    return {"raiting": "AA"}
graph = StateGraph(State).add_node(rate).add_edge(START, "rate")
"""
UNREACHED = APP.replace("raiting", "rating") + 'graph.add_node("audit", rate)\n'


def _graph_in(file, monkeypatch):
    spec = importlib.util.spec_from_file_location(f"{file.parent.name}_{file.stem}", file)
    monkeypatch.setitem(sys.modules, spec.name, module := importlib.util.module_from_spec(spec))
    spec.loader.exec_module(module)
    return module.graph


@pytest.mark.parametrize(("file", "label"), LABELLED)
@pytest.mark.sampled(10)
def test_a_fault_is_named_and_correct_code_is_silent(file, label, monkeypatch):
    result = lockstep_smt.prove(_graph_in(file, monkeypatch), fix=False)
    if file.stem in MISSED:
        assert result.findings == ()
    elif label.get("finding"):
        assert label["finding"] in {finding.kind for finding in result.findings}
    else:
        assert [each.message for each in result.findings if each.is_fault or each.severity == "warning"] == []
    assert not (result.verdict == "confluent" and label.get("verdict") == "divergent")


def test_an_error_fails_the_run_and_leaves_the_verdict(cli):
    Path("app.py").write_text(APP)
    status, out, _ = cli("prove", "app.py")
    assert status == 1 and "did you mean `rating`?" in out and "reached by START > `rate`" in out
    assert "but this check fails on 1 finding" in " ".join(out.split())
    document = cli("prove", "app.py", "--json").json
    assert (document["verdict"], document["ok"]) == ("confluent", False)
    with pytest.raises(AssertionError, match="has a state fault"):
        assert_confluent("app.py")


@pytest.mark.parametrize("form", ["all", "concise", "sarif", "github", "markdown", "html"])
def test_every_format_shows_it(cli, form):
    Path("app.py").write_text(APP)
    status, out, _ = cli("prove", "app.py", "--output-format", form)
    assert status == 1 and "LS501" in out and "raiting" in out


def test_a_comment_or_a_setting_accepts_it(cli):
    Path("app.py").write_text(APP.replace('"AA"}', '"AA"}  # lockstep-smt: ignore[LS501] for the stream'))
    assert cli("prove", "app.py").status == 0
    Path("app.py").write_text(APP)
    Path("pyproject.toml").write_text('[[tool.lockstep-smt.accept]]\nrule = "LS501"\nchannel = "raiting"\nreason = "x"')
    assert cli("prove", "app.py").status == 0


def test_a_baseline_accepts_it_for_the_command_and_for_pytest(cli):
    Path("app.py").write_text(APP.replace('{"raiting": "AA"}', '"AA"'))
    assert cli("prove", "app.py:graph").status == 1
    assert cli("prove", "app.py:graph", "--write-baseline", "known.json").status == 0
    Path("pyproject.toml").write_text('[tool.lockstep-smt]\nbaseline = "known.json"')
    assert cli("prove", "app.py:graph").status == 0
    assert_confluent("app.py:graph")


@pytest.mark.parametrize(
    ("use", "status"), [("state['rating']", 0), ("'{rating}'.format(**state)", 0), ("dict(state)", 0), ("1", 1)]
)
def test_an_assignment_that_is_read_back_is_no_fault(cli, use, status):
    Path("app.py").write_text(APP.replace('return {"raiting": "AA"}', f"state['rating'] = 'A'; print({use})"))
    assert cli("prove", "app.py").status == status


def test_html_draws_a_race_inside_a_subgraph_and_marks_no_equal_channel(cli):
    Path("app.py").write_text(
        "import operator\nfrom typing import Annotated, TypedDict\nfrom langgraph.graph import START, StateGraph\n"
        "S = TypedDict('S', {'hits': Annotated[list, operator.add], 'total': Annotated[int, operator.add]})\n"
        "inner = StateGraph(S)\n"
        "for n in (1, 2): inner.add_node(f'n{n}', lambda s, n=n: {'hits': [n], 'total': n}).add_edge(START, f'n{n}')\n"
        "graph = StateGraph(S).add_node('team', inner.compile()).add_edge(START, 'team')\n"
    )
    page = html.unescape(cli("prove", "app.py:graph", "--output-format", "html").out)
    assert "team > n1" in page and "team > hits" in page
    assert '["1", "2", false]' in page and '["[1]", "[2]", true]' in page


@pytest.mark.parametrize(("taking", "endless"), [("[-1]", True), (".pop()", False)])
def test_a_loop_that_empties_a_list_in_place_ends(cli, taking, endless):
    Path("app.py").write_text((CASES / "ordinary/router_mutates_safe.py").read_text().replace("[-1]", taking))
    kinds = [finding["kind"] for finding in cli("prove", "app.py:graph", "--json").json["findings"]]
    assert ("endless-loop" in kinds) == endless


def test_a_warning_fails_only_on_request(cli):
    Path("app.py").write_text(UNREACHED)
    assert [cli("prove", "app.py", *more).status for more in ((), ("--fail-on", "warning"))] == [0, 1]


@pytest.mark.parametrize(
    ("agents", "advice"),
    [
        ([{"name": "a", "writes": ["summary"]}, {"name": "b", "reads": ["sumary"]}], "did you mean `summary`?"),
        (
            [
                {"name": "draft", "writes": ["text"]},
                {"name": "critic", "reads": ["text"], "routes": {"again": ["draft"], "ok": []}},
            ],
            "`after: [draft]`",
        ),
        ([{"name": "a", "writes": ["item1"]}, {"name": "b", "reads": ["item2"]}], None),
    ],
)
def test_specs(agents, advice):
    helps = [finding.help for finding in lockstep_smt.prove({"agents": agents}).findings]
    assert len(helps) == 1 and advice in helps[0] if advice else helps == []
