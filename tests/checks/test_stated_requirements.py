import json
import runpy
from pathlib import Path

import pytest
from langgraph.errors import GraphRecursionError

import lockstep_smt
from lockstep_smt.cli import main
from lockstep_smt.load.spec import load_spec, spec_of
from lockstep_smt.operations.files import replay, write_counterexample

EXAMPLES = Path(__file__).parents[2] / "examples"
LOOP = {
    "channels": {"log": {"reducer": "append"}},
    "agents": [
        {"name": "plan", "reads": ["mail"], "writes": ["task"]},
        {"name": "work", "after": ["plan"], "reads": ["task"], "writes": ["log", "out"]},
        {"name": "review", "after": ["work"], "reads": ["out"], "routes": {"again": "plan", "ok": "pay", "no": []}},
        {"name": "pay", "reads": ["out"]},
    ],
}
CASES = [
    ({"gate": "pay", "after": "review", "route": "pay"}, "proved"),
    ({"gate": "pay", "after": "work"}, "proved"),
    ({"gate": "pay", "after": "review", "route": "plan"}, "refuted"),
    ({"gate": "work", "after": "review"}, "refuted"),
    ({"provenance": "pay", "untrusted": "mail", "through": "work"}, "proved"),
    ({"provenance": "pay", "untrusted": "mail"}, "refuted"),
    ({"retention": "log"}, "proved"),
    ({"retention": "out"}, "refuted"),
    ({"termination": {"plan": 3}, "recursion_limit": 11}, "proved"),
    ({"termination": {"plan": 3}, "recursion_limit": 10}, "refuted"),
    ({"termination": {}}, "refuted"),
]
SOURCE = """
import operator
from typing import Annotated, Literal, TypedDict

from langgraph.graph import START, StateGraph

class State(TypedDict):
    mail: str
    task: str
    out: str
    log: Annotated[list[str], operator.add]

def route(state: State) -> Literal["plan", "pay"]:
    return "plan" if len(state["log"]) < 3 else "pay"

builder = StateGraph(State)
builder.add_node("plan", lambda state: {"task": state["mail"].upper()})
builder.add_node("work", lambda state: {"log": [state["task"]], "out": state["task"] + "!"})
builder.add_node("review", lambda state: {})
builder.add_node("pay", lambda state: {"log": [state["out"]]})
builder.add_conditional_edges(START, lambda state: "plan", ["plan"])
builder.add_edge("plan", "work")
builder.add_edge("work", "review")
builder.add_conditional_edges("review", route)
graph = builder.compile()
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "refunds.py").write_text(SOURCE)
    return tmp_path


def statuses(target, *requirements):
    return [c.status for c in lockstep_smt.prove(target, fix=False, requirements=requirements).requirements]


@pytest.mark.parametrize("kind", ["interleaving", "superstep", "langgraph"])
def test_each_kind_passes_and_fails_with_a_run_that_replays(project, kind):
    target = runpy.run_path("refunds.py")["graph"] if kind == "langgraph" else {**LOOP, "semantics": kind}
    result = lockstep_smt.prove(target, requirements=[entry for entry, _ in CASES])
    assert [checked.status for checked in result.requirements] == [status for _, status in CASES]
    assert (result.verdict, result.exit_status) == ("confluent", 1)
    for finding in (finding for finding in result.findings if finding.severity == "error"):
        write_counterexample(finding.counterexample, "run.json")
        assert replay("run.json").violation == finding.message


def test_the_recursion_limit_is_the_least_that_langgraph_accepts(project):
    graph = runpy.run_path("refunds.py")["graph"]
    [checked] = lockstep_smt.prove(graph, requirements=[{"termination": {"plan": 3}}]).requirements
    assert checked.visits == {"plan": 3, "work": 3, "review": 3, "pay": 1}
    graph.invoke({"mail": "hi"}, {"recursion_limit": checked.recursion_limit})
    with pytest.raises(GraphRecursionError):
        graph.invoke({"mail": "hi"}, {"recursion_limit": checked.recursion_limit - 1})


def test_configured_requirements_are_per_target(project, capsys):
    (project / "other.py").write_text(SOURCE)
    config = '[[tool.lockstep-smt.requirements]]\ntarget = "{}:graph"\nretention = "out"\n'
    (project / "pyproject.toml").write_text(config.format("refunds.py"))
    assert (statuses("refunds:graph"), statuses("other.py:graph")) == (["refuted"], [])
    assert main(["prove", "refunds.py:graph", "--counterexample", "run.json", "--json"]) == 1
    report = json.loads(capsys.readouterr().out)
    assert (report["findings"][0]["code"], len(report["counterexample"]["runs"])) == ("LS108", 1)
    assert main(["replay", "run.json"]) == 0
    assert "`work` overwrites it" in capsys.readouterr().out
    (project / "pyproject.toml").write_text(config.format("refund.py"))
    with pytest.raises(lockstep_smt.InputError, match=r"requirements\[0\].target: .* there is no 'refund.py'"):
        statuses("refunds.py:graph")


@pytest.mark.parametrize(
    ("name", "old", "new", "code"),
    [
        ("supervisor.yaml", "give_up: escalate", "give_up: [escalate, pay]", "LS106"),
        ("supervisor.yaml", "supervisor: 3", "supervisor: 4", "LS109"),
        ("shared_ledger.yaml", "reads: [price_list]", "reads: [claims]", "LS107"),
        ("shared_ledger.yaml", "ledger: {reducer: union}", "ledger: {reducer: max}", "LS108"),
    ],
)
def test_a_broken_example_is_refuted_and_its_run_is_gone_from_the_original(project, capsys, name, old, new, code):
    (project / name).write_text((EXAMPLES / name).read_text().replace(old, new))
    assert main(["prove", name, "--counterexample", "run.json"]) == 1
    assert f"error[{code}]" in capsys.readouterr().out
    assert main(["replay", "run.json"]) == 0
    if code in ("LS106", "LS107"):
        assert main(["replay", "run.json", "--against", str(EXAMPLES / name)]) == 1


def stepped(channel, *agents):
    return {"semantics": "superstep", "channels": {"c": channel}, "agents": list(agents)}


@pytest.mark.parametrize(
    ("channel", "first", "second", "in_order", "status"),
    [
        ({"guarded": False}, "held + ['a']", "held + ['b']", True, "proved"),
        ({"guarded": False}, "held + ['a']", "held + ['b']", False, "refuted"),
        ({}, "held | {'k': 1}", "held | {'k': 2}", True, "refuted"),
        ({}, "held | {'k': 1}", "held | {'j': 2}", True, "proved"),
        ({"reducer": "merge"}, "{'k': unknown()}", "{'j': unknown()}", False, "proved"),
        ({"reducer": "merge"}, "{'k': 1}", "unknown()", True, "refuted"),
        ({"reducer": "max", "initial": 5}, "3", "3", True, "refuted"),
        ({"reducer": "add_messages"}, "['a']", "['b']", True, "proved"),
        ({"reducer": "add_messages"}, "unknown()", "unknown()", True, "refuted"),
        ({"reducer": "operator:or_", "type": "set[int]"}, "unknown()", "unknown()", True, "proved"),
        ({"reducer": "operator:add", "type": "int"}, "unknown()", "unknown()", True, "proved"),
        ({"reducer": "operator:or_", "type": "dict[str, int]"}, "{'k': unknown(int)}", "{'j': 1}", True, "proved"),
        ({"reducer": "operator:or_", "type": "dict[str, int]"}, "unknown()", "unknown()", True, "refuted"),
    ],
)
def test_retention(channel, first, second, in_order, status):
    later = {"name": "b", "updates": {"c": second}, "after": ["a"] * in_order}
    assert statuses(stepped(channel, {"name": "a", "updates": {"c": first}}, later), {"retention": "c"}) == [status]


def test_a_lost_update_is_named():
    spec = {"agents": [{"name": name, "reads": ["n"], "writes": ["n"]} for name in "ab"]}
    assert "lost update" in lockstep_smt.prove(spec, requirements=[{"retention": "n"}]).findings[-1].message


@pytest.mark.parametrize(
    "between",
    [{"updates": {"c": "held"}}, {"accesses": [{"channel": "c", "kind": "inspects"}], "writes": ["d"]}],
)
def test_untrusted_data_survives_an_echo_and_an_inspection(between):
    sink = {"name": "z", "after": ["b"], "reads": ["d" if "writes" in between else "c"]}
    spec = stepped({}, {"name": "a", "writes": ["c"]}, {"name": "b", "after": ["a"], **between}, sink)
    assert statuses(spec, {"provenance": "z", "untrusted": "a"}) == ["refuted"]


def test_a_loop_in_a_subgraph_needs_a_budget():
    inner = {"agents": [{"name": "spin", "routes": {"again": "spin", "done": []}}]}
    spec = stepped({}, {"name": "team", "inner": [inner]})
    checked = lockstep_smt.prove(spec, requirements=[{"termination": {}}, {"termination": {"spin": 7}}]).requirements
    assert [(each.status, each.steps) for each in checked] == [("unknown", None), ("proved", 7)]


def test_a_gate_in_a_wide_graph_is_proved_from_its_wiring():
    routers = [{"name": f"r{n}", "routes": {"yes": f"w{n}", "no": "check"}} for n in range(40)]
    rest = [*({"name": f"w{n}"} for n in range(40)), {"name": "check", "routes": {"ok": "pay", "no": []}}]
    spec = stepped({}, *routers, *rest, {"name": "pay"})
    assert statuses(spec, {"gate": "pay", "after": "check", "route": "ok"}) == ["proved"]


@pytest.mark.parametrize("semantics", ["interleaving", "superstep"])
def test_requirements_survive_export(semantics):
    graph = load_spec({**LOOP, "semantics": semantics, "requirements": [entry for entry, _ in CASES]})
    assert load_spec(spec_of(graph)).requirements == graph.requirements


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"gate": "pay", "after": "reveiw"}, "after: unknown agent 'reveiw'; did you mean 'review'"),
        ({"gate": "pay", "after": "review", "route": "yes"}, "unknown route 'yes'; there are 'again', 'ok'"),
        ({"gate": "pay"}, "the key 'after' is missing"),
        ({"retention": "log", "after": "pay"}, "does not go with 'retention'"),
        ({"retension": "log"}, "did you mean 'retention'"),
        ({"provenance": "out", "untrusted": []}, "at least one"),
        ({"provenance": "out", "untrusted": "out"}, "only one role"),
        ({"termination": {"plan": 0}}, "1 or more"),
        ({}, "exactly one of the keys"),
    ],
)
def test_mistakes(entry, message):
    with pytest.raises(lockstep_smt.InputError, match=message):
        load_spec({**LOOP, "requirements": [entry]})
