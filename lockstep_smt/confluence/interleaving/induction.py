"""Proofs for any number of iterations, by k-induction on which channels may differ when a loop restarts."""

from lockstep_smt.confluence.interleaving.encoding import Encoding
from lockstep_smt.confluence.interleaving.events import Drift, Events
from lockstep_smt.confluence.interleaving.races import Races
from lockstep_smt.model.order import Order
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import solve


def holds_for_later_iterations(order: Order, depth: int, reduce: bool) -> bool:
    """Given that nothing diverges in the first `depth` iterations, whether nothing does in any later one.

    The invariant starts as "every channel is equal at every restart" and is weakened until the first `depth`
    restarts satisfy it and `depth` iterations preserve it.
    """
    drift: dict[str, set[int]] = {}
    for iterations in range(1, depth + 1):
        encoding = _encode(Events(order, iterations), reduce)
        while _weaken(drift, encoding, f"at restart {iterations}"):
            pass
    while True:
        snapshot: Drift = {name: frozenset(targets) for name, targets in drift.items()}
        encoding = _encode(Events(order, depth, snapshot), reduce)
        if not _weaken(drift, encoding, f"{depth} iteration(s) after a restart that satisfies it"):
            break
    if encoding is None:
        return True
    entered = t.any_of(map(encoding.holds, encoding.events.last_entries.values()))
    diverges = encoding.router_differs(from_iteration=depth) | encoding.ends_differently()
    question = f"Can two schedules diverge in iteration {depth} after a restart that satisfies the loop invariant?"
    return solve(question, [*encoding.facts, entered, diverges]) is None


def _encode(events: Events, reduce: bool) -> Encoding | None:
    races = Races(events) if reduce else None
    return Encoding(events, races) if races is None or races.unstable else None


def _weaken(drift: dict[str, set[int]], encoding: Encoding | None, when: str) -> bool:
    """Add channels that can differ at the last restart. False if the invariant already holds there."""
    if encoding is None:
        return False
    violations = {
        (name, target): encoding.holds(guard) & differs
        for name, differs in encoding.end_differs.items()
        for target, guard in encoding.events.restarts.items()
        if target not in drift.get(name, ())
    }
    solver = solve(f"Can the loop invariant fail {when}?", [*encoding.facts, t.any_of(violations.values())])
    if solver is None:
        return False
    for (name, target), violated in zip(violations, solver.values(list(violations.values())), strict=True):
        if violated:
            drift.setdefault(name, set()).add(target)
    return True
