"""What the prover's findings suggest trying, and which of them a difference bears out."""

import os
from collections.abc import Iterator, Sequence

from lockstep_smt.explore.texts import key_part
from lockstep_smt.model.exploration import Trial, parting
from lockstep_smt.model.results import Finding
from lockstep_smt.replay.schedules.strategies import AtLines, InOrder, Priorities, Reversed, Schedule, schedules

_OF_MERGING = ("reducer-order", "collision")
_MOST_GUIDES = 8


def _lines_of(finding: Finding) -> frozenset[tuple[str, int]]:
    return frozenset((os.path.realpath(place.file), place.line) for place, _ in finding.locations)


def plan(findings: Sequence[Finding], seed: int, count: int) -> list[Schedule]:
    """The findings' own schedules, then the two extremes, then PCT."""

    def guided() -> Iterator[Schedule]:
        yield from (Reversed() for each in findings if each.kind in _OF_MERGING)
        timed = [each for each in findings if each.kind not in _OF_MERGING and each.locations][:_MOST_GUIDES]
        for after, backwards in ((True, False), (False, True), (True, True), (False, False)):
            yield from (AtLines(_lines_of(each), after, backwards) for each in timed)

    drawn = [each for each in schedules(count + 2, seed) if isinstance(each, Priorities)]
    return list(dict.fromkeys([*guided(), AtLines(frozenset(), False, True), InOrder(backwards=True), *drawn]))[:count]


def borne_out(findings: Sequence[Finding], base: Trial, other: Trial) -> list[Finding]:
    """`other` is shrunk, so whatever it departs in is part of the cause."""
    differing, events = set(base.differences(other)), [event for side in parting(base, other) for event in side]
    raised = [each.timeline[-1].text for each in (base, other) if each.collided]
    merged = {name for merge in other.script.merges for name in merge.names}
    lines = {(os.path.realpath(event.file), event.line) for event in events if event.file}
    nodes = {part.partition("#")[0].partition(" [")[0] for event in events for part in event.who.split(" > ")}
    reordered = [each for each in findings if each.kind != "shared-mutation" and each.nodes & merged]
    # A merge order that shows only in a later node's write cannot be traced to one channel.
    reordered = [each for each in reordered if key_part(each.channel) in differing] or reordered

    def is_shown(finding: Finding) -> bool:
        if finding.kind == "collision" or raised:
            return any(repr(finding.channel) in text for text in raised)
        if finding in reordered:
            return True
        involved = _lines_of(finding) & lines if finding.locations else nodes & {*finding.nodes, *finding.within}
        return bool(other.script.switches and involved) and finding.kind not in _OF_MERGING

    return list(filter(is_shown, findings))
