"""Word what was found: one finding for each cause."""

from collections.abc import Iterator, Sequence
from typing import Any

from lockstep_smt.flow.order import Order
from lockstep_smt.interleaving.decide.search import probe, probe_everything, solve_for_witness
from lockstep_smt.interleaving.decide.verdict import Divergence
from lockstep_smt.interleaving.encode.events import Events
from lockstep_smt.interleaving.encode.races import Race, Races
from lockstep_smt.interleaving.witness.runs import Witness
from lockstep_smt.model.results import Counterexample, Finding
from lockstep_smt.support.errors import Undecided
from lockstep_smt.support.wording import listed, quoted

# Confirming a race runs the whole graph, so the number of tries shrinks as the graph grows.
_STEPS_FOR_PROBES = 40_000
_STEPS_FOR_SOLVING = 1_000
_SOLVER_LIMIT = 2_000_000


def race_findings(divergence: Divergence) -> Iterator[Finding]:
    """A finding for each race that a pair of runs confirms, starting with those of the given witness."""
    races = divergence.races
    events = races.events
    pending = dict(races.groups())
    by_channel: dict[str, list[Race]] = {}
    for race in pending:
        by_channel.setdefault(race.channel, []).append(race)
    reported: set[tuple[str, tuple[str, ...]]] = set()

    def confirm(witness: Witness | None) -> Iterator[Finding]:
        counterexample = None
        for name, moved in witness.causes().items() if witness else ():
            mask = races.reach.mask(event for event in moved if event in races.reach.position)
            for race in by_channel.get(name, ()):
                if witness and race in pending and (race.members & mask).bit_count() > 1:
                    del pending[race]
                    members = sorted({event % events.stride for event in races.reach.members(race.members)})
                    key = (name, tuple(events.graph.agents[member].name for member in members))
                    if key not in reported:
                        reported.add(key)
                        counterexample = counterexample or witness.counterexample()
                        readers = [r for r in races.reach.members(race.members) if (name, r) in races.exposed]
                        yield _race_finding(*key, [events.agent(r).name for r in readers], counterexample)

    order = {name: place for place, name in enumerate(events.graph.channels)}
    yield from sorted(confirm(divergence.witness), key=lambda finding: order[finding.channel or ""])
    if not reported:
        name, moved = next(iter(divergence.witness.causes().items()))
        agents = tuple(dict.fromkeys(events.agent(event).name for event in sorted(moved)))
        yield _race_finding(name, agents, [], divergence.witness.counterexample())
    tries = max(_STEPS_FOR_PROBES // events.end, 2)
    if len(pending) > tries:
        yield from sorted(confirm(probe_everything(events)), key=lambda finding: order[finding.channel or ""])
    for race in list(pending)[:tries]:
        if race in pending:
            yield from confirm(probe(races, race, pending[race]))
    for witness in _solved(races, pending, set(by_channel)):
        yield from confirm(witness)
    if unsettled := dict.fromkeys([*(race.channel for race in pending), *_only_later(races, reported)]):
        message = f"there may be further races, on {listed(list(unsettled))}"
        yield Finding("incomplete", "warning", message, help="fix those that are listed, then prove the graph again")


def _solved(races: Races, pending: dict[Race, Any], channels: set[str]) -> Iterator[Witness]:
    """Witnesses from the solver, while each lets the caller strike races off `pending`. Clears it if none is left."""
    for _ in range(_STEPS_FOR_SOLVING // races.events.end if pending else 0):
        before = len(pending)
        settled = channels.difference(race.channel for race in pending)
        try:
            witness = solve_for_witness(races.events, races, _SOLVER_LIMIT, settled)
        except Undecided:
            return
        if witness is None:
            pending.clear()
            return
        yield witness
        if len(pending) in (0, before):
            return


def _only_later(races: Races, reported: set[tuple[str, tuple[str, ...]]]) -> Iterator[str]:
    """Channels on which agents may race in a later iteration, and were not reported to race in the first ones."""
    order = races.events.order
    if order.control.loops:
        later = Races(Events(order, 1, {}))
        for race, _ in later.groups():
            names = {later.events.agent(event).name for event in later.reach.members(race.members)}
            if not any(name == race.channel and names <= set(agents) for name, agents in reported):
                yield race.channel


def _race_finding(name: str, agents: tuple[str, ...], readers: Sequence[str], shown: Counterexample) -> Finding:
    graph = shown.graph
    members = set(agents)
    writers = [a.name for a in graph.agents if a.name in members and any(w.channel == name for w in a.writes)] \
        if readers else list(agents)  # fmt: skip
    readers = list(dict.fromkeys(readers))
    channel = graph.channels[name]
    if readers and len(set(readers) & set(writers)) > 1:
        kind, message = "read-write-race", f"{listed(writers)} update {quoted(name)} from values that may be stale"
    elif readers:
        kind = "read-write-race"
        others = [writer for writer in writers if [writer] != readers]
        message = f"{listed(readers)} may read {quoted(name)} before or after it is written by {listed(others)}"
    elif channel.is_plain:
        kind, message = "collision", f"{quoted(name)} keeps whichever of {len(agents)} parallel writes comes last"
    else:
        kind = "reducer-order"
        message = f"{quoted(name)} depends on the order in which {len(agents)} parallel writes are merged"
    notes = (f"the reducer {quoted(channel.reducer)} is sensitive to order",) if kind == "reducer-order" else ()
    return Finding(kind, "error", message, name, agents, notes, counterexample=shown)


def deadlock_findings(order: Order) -> list[Finding]:
    findings = []
    for cycle in order.cycles():
        names, reasons = [], []
        for place, node in enumerate(cycle):
            if node < order.size:
                previous = cycle[place - 1]
                awaited = order.graph.agents[previous if previous < order.size else cycle[place - 2]].name
                channel = order.derived.get((previous, node))
                names.append(order.graph.agents[node].name)
                why = "is declared to follow" if channel is None else f"reads {quoted(channel)}, so it waits for"
                reasons.append(f"{quoted(names[-1])} {why} {quoted(awaited)}")
        message = f"{listed(names)} wait for each other" if len(names) > 1 else f"{listed(names)} waits for itself"
        advice = (
            "remove one of these links; to let a reader go first, put the writer `after` it; "
            "to repeat steps, add a route back to an agent that the router is `after`"
        )
        findings.append(Finding("deadlock", "error", message, None, tuple(names), tuple(reasons), advice))
    return findings


def endless_loop_findings(order: Order) -> list[Finding]:
    """A run that never finishes has no end state, so confluence says little about it."""
    loops, agents = order.control.loops, order.graph.agents
    routers = [agents[r] for r in dict.fromkeys(router for router, _ in loops)]
    return [
        Finding(
            "endless-loop",
            "warning",
            f"every route of {quoted(router.name)} starts another iteration",
            agents=(router.name,),
            help="add a route that leaves the loop; only runs that finish have an end state to compare",
        )
        for router in routers
        if all((order.control.index[router.name], route) in loops for route in range(len(router.routes)))
    ]
