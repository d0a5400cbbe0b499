"""Whether the findings of a divergent graph account for all of its races. They are confirmed only within a budget."""

from collections.abc import Sequence

from lockstep_smt.flow.order import Order
from lockstep_smt.interleaving.decide.search import solve_for_witness
from lockstep_smt.interleaving.encode.events import Events
from lockstep_smt.interleaving.encode.races import Race, Races
from lockstep_smt.model.results import Finding
from lockstep_smt.smt.solver import RESOURCE_LIMIT
from lockstep_smt.support.errors import Undecided
from lockstep_smt.support.wording import listed


def require_all_listed(order: Order, findings: Sequence[Finding]) -> None:
    """Raises Undecided unless each possible race has a finding, or is proved harmless once those that do are fixed."""
    loops = bool(order.control.loops)
    # The second form is one iteration from any state, which stands for all the later ones.
    unrollings = [Events(order, 1), *([Events(order, 1, drift={})] if loops else [])]
    for events in unrollings:
        races = Races(events)
        unlisted = {race.channel for race, _ in races.groups() if not _has_finding(races, race, findings)}
        if not unlisted:
            continue
        known = {finding.channel for finding in findings if finding.channel} - unlisted
        if loops or solve_for_witness(events, races, RESOURCE_LIMIT, known) is not None:
            raise Undecided(f"{listed(sorted(unlisted))} may have a race that no finding lists")


def _has_finding(races: Races, race: Race, findings: Sequence[Finding]) -> bool:
    members = races.reach.members(race.members)
    names = {races.events.agent(event).name for event in members}
    read = any((race.channel, event) in races.exposed for event in members)
    return any(
        finding.channel == race.channel and names <= finding.nodes and (finding.kind == "read-write-race" or not read)
        for finding in findings
    )
