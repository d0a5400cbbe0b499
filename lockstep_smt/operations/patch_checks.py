"""Whether the proof of a patched source shows that a proposal helped and did no harm."""

from collections.abc import Iterable

from lockstep_smt.edit.proposers.proposal import Proposal
from lockstep_smt.edit.python_files import Unpatchable
from lockstep_smt.flow.edges import edges_of, identity, without
from lockstep_smt.flow.scopes import scopes
from lockstep_smt.model.graph import Graph
from lockstep_smt.model.results import Finding, Result
from lockstep_smt.superstep.repair.search import warnings_among


def errors_in(result: Result) -> list[Finding]:
    return result.errors


def cause(race: Finding) -> tuple[str, str | None, tuple[str, ...]]:
    """What stays the same when lines move."""
    return race.kind, race.channel, race.within


def removed(races: Iterable[Finding], patched: Result) -> list[Finding]:
    remaining = set(map(cause, errors_in(patched)))
    return [race for race in races if cause(race) not in remaining]


def check(proposal: Proposal, races: Iterable[Finding], before: Result, patched: Result) -> None:
    """Raises Unpatchable unless one of the races is proved to be gone, and nothing else got worse."""
    doubts = [finding for finding in patched.findings if finding.severity == "unknown"]
    if doubts or patched.graph is None or not (patched.verdict == "confluent" or patched.all_listed):
        raise Unpatchable(f"the patched source was not proved: {(doubts or patched.findings)[0].message}")
    assert before.graph is not None
    # That the same nodes run was proved for the intended edges, so the source must have exactly those.
    if _wiring(patched.graph, None) != _wiring(before.graph, proposal):
        raise Unpatchable("editing the calls does not give the intended edges; one may be added in two places")
    known = {cause(race): race for race in errors_in(before)}
    for race in errors_in(patched):
        if cause(race) not in known or (known[cause(race)].accepted and not race.accepted):
            raise Unpatchable(f"the patched source has a new race: {race.message}")
    if not removed(races, patched):
        raise Unpatchable("the patched source still has the race")
    if not warnings_among(patched.findings) <= warnings_among(before.findings):
        raise Unpatchable("the patched source has a new warning")
    pairs = zip(before.requirements, patched.requirements, strict=False)
    if any(old.status == "proved" and new.status != "proved" for old, new in pairs):
        raise Unpatchable("a requirement is no longer proved for the patched source")


def _wiring(whole: Graph, proposal: Proposal | None) -> list[object]:
    """With the proposal's edges wherever its graph is used, which may be in several nodes."""
    found: list[object] = []
    for within, graph in scopes(whole):
        edges = edges_of(graph)
        if proposal and (fix := proposal.change.fix) and graph.edge_locations == proposal.scope.graph.edge_locations:
            edges = [*without(edges, fix.removed), *fix.added]
        if graph.edge_locations or not within:
            found.append((within, {agent.name for agent in graph.agents}, set(map(identity, edges))))
    return found
