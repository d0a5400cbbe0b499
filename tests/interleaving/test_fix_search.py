"""The search for a fix on dense and looping specs: true claims, and an end within its budget."""

import json
from pathlib import Path

import pytest

from benchmarks.workloads import dense, nested_loops
from lockstep_smt import prove
from lockstep_smt.flow.order import Order
from lockstep_smt.interleaving.decide.verdict import find_divergence
from lockstep_smt.interleaving.repair import search
from lockstep_smt.interleaving.repair.bounds import lower_bounds
from lockstep_smt.interleaving.repair.line import single_line
from lockstep_smt.operations.proving import load
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Allowance, solve
from lockstep_smt.support.errors import Undecided
from tests.oracle.compare import Referee
from tests.oracle.orders import cyclic, extended
from tests.oracle.random_specs import random_spec

SPECS = Path(__file__).parent / "specs"


@pytest.mark.parametrize("seed", range(40))
@pytest.mark.sampled(3)
def test_the_search_for_larger_graphs_agrees_with_brute_force(seed: int, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(search, "ALWAYS_OPTIMAL", 0)
    if seed % 4 < 2:
        # From a poor fix and a poor bound, Z3 has to find the best fix itself, so a constraint that loses it shows.
        monkeypatch.setattr(search._Search, "_shrunk", lambda *_: iter(()))
        monkeypatch.setattr(search._Search, "_offer", lambda *_: None)
        monkeypatch.setattr(search, "order_every_race", lambda order, *_: single_line(order))
    for spec in (dense(5 + seed % 3, seed).spec, random_spec(seed)):
        if (referee := Referee(spec)).verdict != "divergent":
            continue
        fix, system, fewest = prove(spec).fix, referee.system, referee.fixes.fewest.size
        fixed = extended(system.order, system.edges(fix.orderings))
        assert not cyclic(fixed), spec
        assert referee.fixes.confluent(fixed), spec
        assert (fix.lower_bound, len(fix.orderings), fix.optimal) == (fewest, fewest, True), spec
        assert lower_bounds(find_divergence(Order(load(spec))).races, (), 99).orderings <= fewest, spec


def test_twenty_dense_agents_get_a_proved_optimum() -> None:
    fix = prove(json.loads((SPECS / "dense_20.json").read_text())).fix
    assert (len(fix.orderings), fix.optimal) == (10, True)


@pytest.mark.slow
def test_two_hundred_dense_agents_beat_a_line_and_report_the_gap() -> None:
    spec = json.loads((SPECS / "dense_200.json").read_text())
    fix = prove(spec).fix
    assert 50 <= fix.lower_bound < len(fix.orderings) < len(single_line(Order(load(spec))))
    assert not fix.optimal


def test_nested_loops_get_the_same_fix_on_every_run() -> None:
    first, second = (prove(nested_loops(10).spec, timeout=60).fix for _ in range(2))
    assert first == second
    assert 10 <= first.lower_bound <= len(first.orderings) <= 20


def test_a_spent_allowance_gives_no_answer() -> None:
    with Allowance(1).spending(), pytest.raises(Undecided):
        solve("", [t.fresh("free", "Bool")])
