"""Proofs for any number of iterations, by k-induction on which channels may differ when a loop restarts."""

from collections.abc import Sequence

from lockstep_smt.flow.order import Order
from lockstep_smt.interleaving.decide.invariants import inductive_facts
from lockstep_smt.interleaving.encode.events import Condition, Drift, Events, Fact
from lockstep_smt.interleaving.encode.races import Races
from lockstep_smt.interleaving.encode.runs import Encoding
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import solve

_Exceptions = dict[str, set[Condition]]


def holds_for_later_iterations(order: Order, depth: int, reduce: bool) -> bool:
    """Given that nothing diverges in the first `depth` iterations, whether nothing does in any later one."""
    drift: _Exceptions = {}
    if _is_inductive(order, depth, reduce, drift, ()):
        return True
    suspects = dict.fromkeys(name for name, _ in Races(Events(order, depth, drift)).unstable)
    facts = inductive_facts(order, suspects, reduce)
    return bool(facts) and _is_inductive(order, depth, reduce, {}, facts)


def _is_inductive(order: Order, depth: int, reduce: bool, drift: _Exceptions, facts: Sequence[Fact]) -> bool:
    """Whether an invariant rules out later divergences, given facts that hold at every restart.

    The invariant starts as "every channel is equal at every restart". `drift` collects the exceptions, until the
    first `depth` restarts satisfy it and `depth` iterations preserve it.
    """
    for iterations in range(1, depth + 1):
        encoding = _encode(Events(order, iterations), reduce)
        while _weaken(drift, encoding, f"at restart {iterations}"):
            pass
    while True:
        snapshot: Drift = {name: frozenset(conditions) for name, conditions in drift.items()}
        encoding = _encode(Events(order, depth, snapshot), reduce, facts)
        if not _weaken(drift, encoding, f"{depth} iteration(s) after a restart that satisfies it"):
            break
    if encoding is None:
        return True
    entered = t.any_of(map(encoding.holds, encoding.events.last_entries.values()))
    diverges = encoding.router_differs(from_iteration=depth) | encoding.ends_differently()
    question = f"Can two schedules diverge in iteration {depth} after a restart that satisfies the loop invariant?"
    return solve(question, [*encoding.facts, entered, diverges]) is None


def _encode(events: Events, reduce: bool, facts: Sequence[Fact] = ()) -> Encoding | None:
    races = Races(events) if reduce else None
    return Encoding(events, races, assumed=facts) if races is None or races.unstable else None


def _weaken(drift: _Exceptions, encoding: Encoding | None, when: str) -> bool:
    """Add channels that can differ at the last restart. False if the invariant already holds there."""
    if encoding is None:
        return False
    conditions = encoding.conditions(encoding.events.restarts)
    violations = {
        (name, condition): holds & differs
        for name, differs in encoding.end_differs.items()
        for condition, holds in conditions.items()
        if condition not in drift.get(name, ())
    }
    solver = solve(f"Can the loop invariant fail {when}?", [*encoding.facts, t.any_of(violations.values())])
    if solver is None:
        return False
    for (name, condition), violated in zip(violations, solver.values(list(violations.values())), strict=True):
        if violated:
            drift.setdefault(name, set()).add(condition)
    return True
