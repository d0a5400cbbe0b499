"""Fixes for LangGraph fan-outs, whose smallest size is known."""

import runpy

import pytest

import lockstep_smt
from benchmarks.workloads import float_graph, wide_graph
from lockstep_smt.smt.second_opinion import ask_in_process
from tests.oracle.langgraph_runs import truth_of

HEAD = """
import operator, random
from typing import Annotated, TypedDict
from langgraph.graph import START, StateGraph
KEPT = []
class State(TypedDict):
    q: str
    last: str
    out: Annotated[list[str], operator.add]
    own: Annotated[list[str], lambda held, new: held + new]
    facts: Annotated[dict, operator.or_]
builder = StateGraph(State).add_node("join", lambda state: {"last": str(KEPT)})
"""
EVERY_PAIR_RACES = [
    "return {'out': [state['q'] + 'N']}",
    "return {'out': [str(random.random())]}",
    "return {'own': ['N']}",
    "return {'last': 'N'}",
    "KEPT.append(N)",
]


@pytest.fixture
def load(tmp_path):
    def loaded(source):
        (tmp_path / "app.py").write_text(source)
        return runpy.run_path(str(tmp_path / "app.py"))["graph"]

    return loaded


def fan_out(bodies, more=""):
    node = "def n{0}(state):\n    {1}\nbuilder.add_node(n{0}).add_edge(START, 'n{0}').add_edge('n{0}', 'join')\n"
    nodes = (node.format(number, body.replace("N", str(number))) for number, body in enumerate(bodies))
    return "".join([HEAD, *nodes, more, "graph = builder.compile()"])


@pytest.mark.parametrize("body", EVERY_PAIR_RACES)
def test_a_line_is_proved_the_smallest_fix(body, load):
    result = lockstep_smt.prove(load(fan_out([body] * 10)), obligations=True)
    assert (len(result.fix.orderings), result.fix.lower_bound, result.fix.optimal) == (9, 9, True)
    [bound] = [each for each in result.obligations if each.claim.startswith("minimal fix")]
    assert bound.status == ask_in_process(bound.script, {}).status == "unsat"


def test_formulas_that_commute_do_not_raise_the_bound(load):
    bodies = ["return {'out': [state['q']]}", "return {'out': [state['q'], state['q']]}", "return {'out': ['x']}"]
    fix = lockstep_smt.prove(load(fan_out(bodies))).fix
    assert fix.lower_bound == 1


def test_one_writer_of_a_key_need_only_come_last(load):
    fix = lockstep_smt.prove(load(fan_out(["return {'facts': {'k': N}}"] * 10))).fix
    assert (fix.orderings, fix.optimal) == ((("n0", "n9"),), True)


@pytest.mark.parametrize(("later", "verdict"), [("{'k': 7, 'j': 7}", "confluent"), ("{'k': 7}", "divergent")])
def test_a_later_write_settles_only_the_keys_that_it_has(later, verdict, load):
    more = f"builder.add_node('z', lambda state: {{'facts': {later}}}).add_edge('join', 'z')\n"
    graph = load(fan_out(["return {'facts': {'k': N, 'j': N, 'own N': 1}}"] * 2, more))
    assert lockstep_smt.prove(graph, fix=False).verdict == truth_of(graph, [{"q": ""}]) == verdict


def test_a_witness_leaves_out_the_other_channels_of_a_wide_state(load):
    result = lockstep_smt.prove(load(wide_graph(41)), fix=False)
    assert [list(f.counterexample.graph.channels) for f in result.findings] == [[f"c{n}"] for n in range(41)]


def test_a_rounding_is_found_with_no_search_by_the_solver(load, monkeypatch):
    monkeypatch.setattr("lockstep_smt.algebra.laws.proving.candidates", lambda *_: iter(()))
    assert lockstep_smt.prove(load(float_graph(3)), fix=False).verdict == "divergent"
