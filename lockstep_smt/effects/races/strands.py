"""Races inside one task, between the coroutines, threads and tool calls that it starts."""

from collections.abc import Iterator

from lockstep_smt.effects.domain import terms
from lockstep_smt.effects.domain.events import Event, Log
from lockstep_smt.effects.domain.names import Site
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.effects.races.uses import Use, Uses, interfere


def strands_of(event: Event) -> list[Site]:
    """The child task that makes it, and those that started that one."""
    return [site for site in event.strand.around if site.kind == "child"] if event.strand else []


def _are_apart(one: Use, other: Use, loop: Site) -> bool:
    """Whether two iterations of the loop surely use different objects, or different keys of one."""
    first, second, site = one.event, other.event, one.event.obj.site
    if first.own == second.own == loop or (site is not None and site.within(loop)):
        return True
    return one.aspect != "order" and first.key_term == second.key_term and terms.identifies(first.key_term, loop)


def _runs_beside(vm: Machine, log: Log, one: Use, other: Use) -> bool:
    """Whether the second may happen while the child task of the first is running."""
    theirs = strands_of(other.event)
    for strand in (strand for strand in strands_of(one.event) if strand in other.event.beside):
        if strand in vm.serial and any(vm.serial.get(each) == vm.serial[strand] for each in theirs):
            continue
        # A child runs beside itself only in another iteration.
        loops = [loop for known, loop in log.overlapping if known == strand] if strand in theirs else []
        if not loops or not all(_are_apart(one, other, loop) for loop in loops):
            return True
    return False


def races_within(vm: Machine, log: Log, uses: Uses) -> Iterator[tuple[Use, Use]]:
    """For each object, one pair of uses that race. One that is sure comes before one that is in doubt."""
    by_object: dict[object, list[Use]] = {}
    for event in (event for event in log.events if event.strand is not None or event.beside):
        by_object.setdefault(event.obj, []).extend(uses.of(event))
    for found in by_object.values():
        found.sort(key=lambda use: (use.doubt is not None, use.kind == "inspects"))
        pairs = [(a, b) for a in found for b in found if interfere(a, b) and _runs_beside(vm, log, a, b)]
        if pairs:
            yield min(pairs, key=lambda pair: any(use.doubt for use in pair))


def outliving(log: Log, live: frozenset[Site], uses: Uses) -> Use | None:
    """A use by a child task that may still run when its parent has returned."""
    late = (event for event in log.events if not live.isdisjoint(strands_of(event)))
    return next((use for event in late for use in uses.of(event)), None)
