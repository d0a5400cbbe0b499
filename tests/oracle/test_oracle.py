"""The enumerator is checked too: against the labels, against slower methods, and on counterexamples that lie."""

from collections import Counter
from itertools import combinations, permutations
from types import SimpleNamespace

import pytest

from tests.oracle.compare import Referee
from tests.oracle.counterexamples import flaw
from tests.oracle.interleaving import outcomes, reachable_states, verdict
from tests.oracle.labelled import CASES
from tests.oracle.orders import critical_path, cyclic, extended
from tests.oracle.random_specs import random_spec
from tests.oracle.system import System


def test_reproduces_the_labels() -> None:
    assert len(CASES) == 76
    for name, case in CASES.items():
        assert verdict(case["spec"]) == case["verdict"], name
        if case["verdict"] == "divergent":
            assert Referee(case["spec"]).fixes.fewest.size == case["fix_size"], name
        if "reachable_states" in case:
            assert reachable_states(case["spec"]) == case["reachable_states"], name


def test_swaps_find_what_whole_schedules_do() -> None:
    verdicts: Counter[str] = Counter()
    for seed in range(200):
        referee = Referee(random_spec(seed))
        verdicts[referee.verdict] += 1
        if referee.verdict != "deadlock" and referee.system.size <= 5:
            divergent = referee.verdict == "divergent"
            samples = range(2000 if divergent else 10)
            assert any(len(outcomes(referee.system, sample)) > 1 for sample in samples) == divergent, seed
    assert min(verdicts["confluent"], verdicts["divergent"]) > 70


def test_fixes_match_a_trial_of_every_set_of_orderings() -> None:
    for seed in range(150):
        referee = Referee(random_spec(seed))
        system = referee.system
        if referee.verdict != "divergent" or system.size > 4:
            continue
        sizes = {}
        for size in range(5):  # No order on four agents needs more edges.
            for edges in combinations(permutations(range(system.size), 2), size):
                sizes.setdefault(extended(system.order, edges), size)
        fixes = [
            (size, critical_path(order, system.costs))
            for order, size in sizes.items()
            if not cyclic(order) and referee.fixes.search.divergence(order) is None
        ]
        assert referee.fixes.fewest == min(fixes), seed
        assert referee.fixes.fastest == min(fixes, key=lambda fix: fix[::-1]), seed


@pytest.mark.parametrize(("reducer", "expected"), [("any", "confluent"), ("all", "confluent"), ("max", "divergent")])
def test_a_flag_that_is_seen_can_no_longer_change(reducer: str, expected: str) -> None:
    agents = [{"name": "a", "writes": ["k"]}, {"name": "b", "reads": ["k"], "writes": ["k"]}]
    assert verdict({"dependencies": "explicit", "channels": {"k": {"reducer": reducer}}, "agents": agents}) == expected


def run(end: int, *steps: tuple[str, dict, dict]) -> SimpleNamespace:
    made = [SimpleNamespace(agent=a, iteration=1, reads=r, writes=w, route=None) for a, r, w in steps]
    return SimpleNamespace(steps=made, end_state={"k": end}, finished=True)


A, B = ("a", {}, {"k": 1}), ("b", {}, {"k": 2})


@pytest.mark.parametrize(
    ("second", "complaint"),
    [
        (run(1, B, A, ("c", {"k": 1}, {})), None),
        (run(2, A, B, ("c", {"k": 2}, {})), "the runs don't differ"),
        (run(1, B, ("c", {"k": 2}, {}), A), "('c', 1) runs too early"),
        (run(1, B, A, ("c", {"k": 2}, {})), "('c', 1) misreads: {'k': 2}"),
        (run(3, B, ("a", {}, {"k": 3}), ("c", {"k": 3}, {})), "a can't write 3 to k"),
        (run(3, A, ("b", {}, {"k": 3}), ("c", {"k": 3}, {})), "('b', 1) reads the same but acts differently"),
        (run(7, B, A, ("c", {"k": 1}, {})), "k should end as 1"),
        (run(1, B, A), "`finished` shouldn't be True"),
    ],
)
def test_counterexample_checker(second: SimpleNamespace, complaint: str | None) -> None:
    agents = [{"name": "a", "writes": {"k": 1}}, {"name": "b", "writes": ["k"]}, {"name": "c", "reads": ["k"]}]
    counterexample = SimpleNamespace(inputs={"k": 0}, runs=(run(2, A, B, ("c", {"k": 2}, {})), second))
    assert flaw(System({"agents": agents}), counterexample) == complaint
