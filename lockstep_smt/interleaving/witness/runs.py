"""Pairs of concrete runs: try them, shrink them to one swap, and trace their difference to its causes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from lockstep_smt.interleaving.encode.events import Events
from lockstep_smt.interleaving.witness.stand_ins import Script
from lockstep_smt.model.results import Counterexample, Run, Step
from lockstep_smt.model.values import OPAQUE
from lockstep_smt.replay.folds import fold
from lockstep_smt.replay.interleaving import NotARun, run_by_priority
from lockstep_smt.replay.recorded import runs_differ

Priority = Callable[[int], Any]
_EXTRA_ITERATIONS = 3


@dataclass(frozen=True)
class Trace:
    """A run, with its steps by event in the order that they ran."""

    run: Run
    steps: dict[int, Step]


def in_order(sequence: Sequence[int]) -> Priority:
    """Follow the sequence; other events come after it."""
    place = {event: position for position, event in enumerate(sequence)}
    return lambda event: place.get(event, len(place) + event)


def _trace(events: Events, script: Script, priority: Priority) -> Trace:
    run = run_by_priority(
        events.order,
        script,
        lambda iteration, agent: priority((iteration - 1) * events.stride + agent),
        events.iterations + _EXTRA_ITERATIONS,
    )
    return Trace(run, {events.event(step.agent, step.iteration): step for step in run.steps})


@dataclass(frozen=True)
class Witness:
    """Two runs on the same routes, in which a router reads different values or the end states differ."""

    events: Events
    script: Script
    first: Trace
    second: Trace

    @staticmethod
    def attempt(events: Events, script: Script, first: Priority, second: Priority) -> "Witness | None":
        try:
            witness = Witness(events, script, _trace(events, script, first), _trace(events, script, second))
        except NotARun:
            return None
        return witness if witness._differences else None

    @cached_property
    def _differences(self) -> list[tuple[str, int | None]]:
        """The differing reads of routers, and the differing end values (which None reads)."""
        first, second = self.first.run, self.second.run
        found: list[tuple[str, int | None]] = []
        if first.finished:
            found += [(name, None) for name, value in first.end_state.items() if value != second.end_state[name]]
        for event, step in self.first.steps.items():
            if step.route is not None and len(self.events.agent(event).routes) > 1:
                found += self._differing_reads(event)
        return found

    def _differing_reads(self, event: int) -> list[tuple[str, int | None]]:
        one, other = self.first.steps[event].reads, self.second.steps[event].reads
        return [(n, event) for n in self.events.agent(event).reads if one.get(n, OPAQUE) != other.get(n, OPAQUE)]

    @cached_property
    def swap(self) -> tuple[int, int] | None:
        """The two neighbouring events, in the first run's order, if swapping them is the only change."""
        moved = [(a, b) for a, b in zip(self.first.steps, self.second.steps, strict=True) if a != b]
        steps = list(self.first.steps)
        return moved[0] if len(moved) == 2 and steps[steps.index(moved[0][0]) + 1] == moved[0][1] else None

    def shrunk(self) -> "Witness":
        """Walk from one schedule to the other by adjacent swaps. Bisection finds a swap that changes the outcome."""
        witness = self
        while witness.swap is None:
            first, second = list(witness.first.steps), list(witness.second.steps)
            try:
                middle = _trace(self.events, self.script, in_order(_halfway(first, second)))
            except NotARun:
                break
            halves = (
                Witness(self.events, self.script, *pair) for pair in ((witness.first, middle), (middle, witness.second))
            )
            witness = next(half for half in halves if half._differences)
        return witness

    def counterexample(self) -> Counterexample:
        """If only a router's reads differ, it is made to choose differently, so that the runs visibly part."""
        second = self.second.run
        if not runs_differ(self.first.run, second):
            routers = {event for _, event in self._differences}
            router = next(event for event in self.second.steps if event in routers)
            self.script.usual_reads = {router: self.first.steps[router].reads}
            try:
                second = _trace(self.events, self.script, in_order(list(self.second.steps))).run
            finally:
                self.script.usual_reads = {}
        return Counterexample(self.events.graph, dict(self.script.inputs), (self.first.run, second))

    def causes(self) -> dict[str, set[int]]:
        """The channels where the difference starts, each with the events whose order there changed."""
        writers: list[dict[str, list[int]]] = [{}, {}]
        for by_channel, trace in zip(writers, (self.first, self.second), strict=True):
            for event, step in trace.steps.items():
                for name in step.writes:
                    by_channel.setdefault(name, []).append(event)
        places = [{event: place for place, event in enumerate(trace.steps)} for trace in (self.first, self.second)]
        causes: dict[str, set[int]] = {}
        pending, visited = list(self._differences), set(self._differences)
        while pending:
            name, observer = pending.pop()
            one, other = (
                [w for w in by_channel.get(name, ()) if observer is None or place[w] < place[observer]]
                for by_channel, place in zip(writers, places, strict=True)
            )
            last_only = self.events.graph.channels[name].is_plain
            common = set(one[-1:] if last_only else one).intersection(other[-1:] if last_only else other)
            changed = [w for w in common if self.first.steps[w].writes[name] != self.second.steps[w].writes[name]]
            if one != other and (not changed or self._reordering_matters(name, one, other)):
                moved = set(one).symmetric_difference(other)
                if moved and observer is not None:
                    moved.add(observer)
                causes.setdefault(name, set()).update(moved or (a for a, b in zip(one, other, strict=True) if a != b))
            for writer in changed:
                upstream = [key for key in self._differing_reads(writer) if key not in visited]
                visited.update(upstream)
                pending += upstream
        return causes

    def _reordering_matters(self, name: str, one: list[int], other: list[int]) -> bool:
        """Whether the two orders fold differently with the values of either run."""
        channel = self.events.graph.channels[name]
        start = self.script.input(name) if channel.initial is OPAQUE else channel.initial

        def end(trace: Trace, order: list[int]) -> Any:
            return fold(channel, start, (trace.steps[writer].writes[name] for writer in order))

        try:
            return any(end(trace, one) != end(trace, other) for trace in (self.first, self.second))
        except Exception:
            return True


def _halfway(first: list[int], second: list[int]) -> list[int]:
    """A schedule strictly between two that differ by more than one swap. It keeps each order that both keep."""
    place = {event: position for position, event in enumerate(first)}
    differing = [position for position, (a, b) in enumerate(zip(first, second, strict=True)) if a != b]
    start = differing[0]
    moved = second[start]
    if [*first[:start], moved, *(e for e in first[start:] if e != moved)] == second:
        stop = (start + place[moved] + 1) // 2
        return [*first[:stop], moved, *(e for e in first[stop:] if e != moved)]
    # Taking the second schedule's first `cut` events changes the first schedule until the rest are in its order.
    settled = len(second) - 1
    while place[second[settled - 1]] < place[second[settled]]:
        settled -= 1
    cut = max(start + 1, (start + settled) // 2)
    return [*second[:cut], *sorted(second[cut:], key=place.__getitem__)]
