"""The decision procedure for a superstep graph."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import replace

from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.results import Counterexample, Finding
from lockstep_smt.smt.solver import Allowance, logged
from lockstep_smt.superstep.decide.findings import IMPACTS, contenders_in, race_finding, undecided_finding
from lockstep_smt.superstep.decide.search import Doubted, Search
from lockstep_smt.superstep.decide.warnings import duplication_warnings, wiring_warnings
from lockstep_smt.superstep.encode.conflicts import Conflict, find_conflicts, mergings
from lockstep_smt.superstep.encode.turns import pairs_of
from lockstep_smt.superstep.witness.narrowing import narrowed
from lockstep_smt.superstep.witness.runs import find_witness
from lockstep_smt.support.errors import Undecided
from lockstep_smt.support.wording import quoted

Confirm = Callable[[Counterexample], bool]
_TRACES_TRIED = 10
# One call that is not understood puts in doubt all that it can reach. Past so many, the rest would only repeat it.
_MOST_DOUBTED = 8
# Z3 resources for the values of one conflict's witnesses. Its trial runs get as much again.
_FOR_A_WITNESS = 6_000_000


def findings_of(graph: Graph, confirm: Confirm | None = lambda _: True, warn: bool = True) -> Iterator[Finding]:
    """Errors, reasons for not knowing, and warnings. With neither of the first two, the graph is proved confluent.

    `confirm` is a further check that each counterexample must pass. With None, no counterexample is sought, so every
    race is a reason for not knowing.
    """
    pairs = pairs_of(Triggers(graph))
    merging = mergings(pairs)
    search = Search(pairs, merging)
    raced = set()
    conflicts = sorted(find_conflicts(pairs, merging), key=lambda conflict: list(IMPACTS).index(conflict.kind))
    contenders: dict[tuple[str, str], tuple[str, ...]] = {}
    for conflict in conflicts:
        key = conflict.kind, conflict.channel
        contenders[key] = tuple(dict.fromkeys([*contenders.get(key, ()), *contenders_in(graph, conflict)]))
    doubted = 0
    for conflict in conflicts:
        if (key := (conflict.kind, conflict.channel)) in raced or (doubted >= _MOST_DOUBTED and conflict.needs_a_doubt):
            continue
        try:
            race = _race(search, conflict, confirm)
        except Undecided as reason:
            if (race := _race_of_keys(search, conflict, confirm)) is None:
                doubted += isinstance(reason, Doubted)
                yield undecided_finding(search, conflict, reason)
        if race is not None:
            raced.add(key)
            yield replace(race, contenders=contenders[key])
    checked: set[int] = set()
    for number, agent in enumerate(graph.agents):
        for inner in agent.inner if pairs.can_run(number) else ():
            if id(inner) not in checked:
                checked.add(id(inner))
                yield from (replace(f, within=(agent.name, *f.within)) for f in findings_of(inner, confirm, warn))
    if warn:
        yield from wiring_warnings(search)
        yield from duplication_warnings(search)


def _race(search: Search, conflict: Conflict, confirm: Confirm | None) -> Finding | None:
    """None if the conflict is proved harmless. Raises Undecided."""
    triggers, allowance, trials = search.pairs.triggers, Allowance(_FOR_A_WITNESS), Allowance(_FOR_A_WITNESS)
    for tried, trace in enumerate(search.traces(conflict), 1):
        if confirm is None:
            raise Undecided(f"{quoted(conflict.channel)} may race")
        with allowance.spending():
            witness = find_witness(narrowed(triggers, conflict.channel), conflict, trace, trials)
        if witness is not None and confirm(witness.counterexample):
            return race_finding(triggers.graph, conflict, witness)
        if tried == _TRACES_TRIED or trials.left <= 0:
            raise Undecided(f"no values were found that show a difference in {quoted(conflict.channel)}")
    return None


def _race_of_keys(search: Search, conflict: Conflict, confirm: Confirm | None) -> Finding | None:
    """Writes that are not known to leave equal values may still be seen to leave the keys in different orders."""
    walked = any(conflict.channel in agent.order_reads(False) for agent in search.pairs.triggers.graph.agents)
    if conflict.kind == "reducer-order" and walked and not conflict.in_key_order:
        with logged(), contextlib.suppress(Undecided):
            return _race(search, replace(conflict, in_key_order=True), confirm)
    return None
