"""cvc5 confirms the queries of the model-labelled cases, and a contradiction costs the verdict."""

import pytest

import lockstep_smt
from benchmarks.checkable import GRAPHS
from lockstep_smt.interleaving.decide import verdict
from lockstep_smt.interleaving.repair import search
from lockstep_smt.interleaving.repair.bounds import Bounds
from lockstep_smt.operations.reducers import prove_reducers
from lockstep_smt.smt.second_opinion import ask_in_process
from lockstep_smt.superstep.encode.pairs import Pairs
from tests.algebra.labelled import FOLDER
from tests.oracle.labelled import CASES

pytest.importorskip("cvc5")

RACE = {"agents": [{"name": "a", "writes": {"x": 1}}, {"name": "b", "writes": {"x": 2}}]}
LOOP = {"name": "b", "after": ["a"], "reads": ["x"], "routes": {"again": ["a"], "done": []}}
TRIVIAL = {
    "one agent": [{"name": "a"}],
    "a chain": [{"name": "a", "writes": {"x": 1}}, {"name": "b", "after": ["a"], "writes": {"x": 2}}],
    "separate channels": [{"name": "a", "writes": {"x": 1}}, {"name": "b", "writes": {"y": 1}}],
    "a loop": [{"name": "a", "writes": ["x"]}, LOOP],
}


def confirmed(obligations):
    """The (claim, status) of each query."""
    for each in obligations:
        assert "(assert false)" not in each.script and "at-most" not in each.script
        assert ask_in_process(each.script, {"tlimit-per": "30000"}).status == each.status, each.script
    return {(each.claim.partition(":")[0], each.status) for each in obligations}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.sampled(4)
def test_labelled_spec(name):
    result = lockstep_smt.prove(CASES[name]["spec"], obligations=True)
    assert result.verdict == CASES[name]["verdict"]
    claims = confirmed(result.obligations)
    if result.verdict != "divergent":
        assert claims == {(result.verdict, "unsat")}
        return
    assert claims >= {("divergent", "sat"), ("confluent after the fix", "unsat")}
    if len(result.graph.agents) <= search.ALWAYS_OPTIMAL:
        assert claims >= {("minimal fix", "sat"), ("minimal fix", "unsat")}


@pytest.mark.parametrize("semantics", ["interleaving", "superstep"])
@pytest.mark.parametrize("name", TRIVIAL)
def test_a_graph_with_nothing_to_solve_still_has_a_query(name, semantics):
    result = lockstep_smt.prove({"agents": TRIVIAL[name], "semantics": semantics}, obligations=True)
    assert confirmed(result.obligations) == {("confluent", "unsat")}


@pytest.mark.parametrize("file", sorted(GRAPHS.glob("*.py"))[::13], ids=lambda file: file.stem)
def test_labelled_graph(file):
    result = lockstep_smt.prove(f"{file}:graph", obligations=True)
    assert (result.verdict, "unsat" if result.verdict == "confluent" else "sat") in confirmed(result.obligations)


@pytest.mark.parametrize("name", ["union_tags", "union_optional"])
def test_labelled_reducer(name):
    [report] = prove_reducers(f"{FOLDER}/lists_and_sets.py:{name}", obligations=True)
    proved = {(law, "unsat") for law, decided in report.laws.items() if decided.status == "proved"}
    assert proved and confirmed(report.obligations) >= proved


def keep_latest(held: int, update: int) -> int:
    return update


def test_a_law_whose_sides_are_one_term_is_stated_unfolded():
    [obligation] = lockstep_smt.prove_reducer(keep_latest, laws=["idempotent"], obligations=True).obligations
    assert "(assert (not (= a!1 a!1)))" in obligation.script


def contradicted(spec):
    result = lockstep_smt.prove(spec, obligations=True)
    assert "contradicts itself" in result.findings[-1].message and not result.obligations
    return result


def test_an_unsound_reduction_gives_unknown(monkeypatch):
    monkeypatch.setattr(verdict, "probe", lambda *_: None)
    monkeypatch.setattr(verdict, "solve_for_witness", lambda *_: None)
    assert contradicted(RACE).verdict == "unknown"


def test_an_unsound_pair_invariant_gives_unknown(monkeypatch):
    monkeypatch.setattr(Pairs, "_excluded_by", lambda _, number: ~(1 << number))
    assert contradicted({**RACE, "semantics": "superstep"}).verdict == "unknown"


def test_a_fix_that_is_not_minimal_is_withdrawn(monkeypatch):
    monkeypatch.setattr(search, "order_every_race", lambda *_: [(0, 1), (1, 2)])
    monkeypatch.setattr(search, "lower_bounds", lambda *_: Bounds(2, 3))
    result = contradicted({"agents": [*RACE["agents"], {"name": "c"}]})
    assert (result.verdict, result.fix) == ("divergent", None)
