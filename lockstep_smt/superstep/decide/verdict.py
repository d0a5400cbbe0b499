"""The decision procedure for a superstep graph."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.results import Counterexample, Finding
from lockstep_smt.smt.solver import Allowance
from lockstep_smt.superstep.decide.findings import IMPACTS, contenders_in, race_finding, undecided_finding
from lockstep_smt.superstep.decide.search import Search
from lockstep_smt.superstep.decide.warnings import duplication_warnings, wiring_warnings
from lockstep_smt.superstep.encode.conflicts import find_conflicts, mergings
from lockstep_smt.superstep.encode.turns import pairs_of
from lockstep_smt.superstep.witness.narrowing import narrowed
from lockstep_smt.superstep.witness.runs import find_witness
from lockstep_smt.support.errors import Undecided
from lockstep_smt.support.wording import quoted

Confirm = Callable[[Counterexample], bool]
_TRACES_TRIED = 10
# Z3 resources for the values of one conflict's witnesses.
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
    for conflict in conflicts:
        if (key := (conflict.kind, conflict.channel)) in raced:
            continue
        try:
            allowance = Allowance(_FOR_A_WITNESS)
            for tried, trace in enumerate(search.traces(conflict), 1):
                if confirm is None:
                    raise Undecided(f"{quoted(conflict.channel)} may race")
                with allowance.spending():
                    witness = find_witness(narrowed(pairs.triggers, conflict.channel), conflict, trace)
                if witness is not None and confirm(witness.counterexample):
                    raced.add(key)
                    yield replace(race_finding(graph, conflict, witness), contenders=contenders[key])
                    break
                if tried == _TRACES_TRIED:
                    raise Undecided(f"no values were found that show a difference in {quoted(conflict.channel)}")
        except Undecided as reason:
            yield undecided_finding(search, conflict, reason)
    checked: set[int] = set()
    for number, agent in enumerate(graph.agents):
        for inner in agent.inner if pairs.can_run(number) else ():
            if id(inner) not in checked:
                checked.add(id(inner))
                yield from (replace(f, within=(agent.name, *f.within)) for f in findings_of(inner, confirm, warn))
    if warn:
        yield from wiring_warnings(search)
        yield from duplication_warnings(search)
