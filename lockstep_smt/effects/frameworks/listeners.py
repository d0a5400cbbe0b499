"""Order activities that start on each other's events, as the steps of a CrewAI Flow or an ADK Workflow do.

The result is one pass with no loop. When `cautious`, whatever may run again while others still run gets a twin that
nothing waits for, and whatever may start early waits only for what surely precedes it.
"""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import networkx

from lockstep_smt.effects.frameworks.outline import Activity, Outline, overlap
from lockstep_smt.flow.guards import ALWAYS, Guards
from lockstep_smt.model.results import Finding
from lockstep_smt.support.wording import listed, quoted

# An activity ends, or ends with a label.
Event = tuple[str, str | None]
Trigger = frozenset[Event]


@dataclass
class Listener:
    """Any of the `triggers` starts it, when all of that one's events have happened. The empty trigger is the start.

    `outcomes` are the sets of labels that it may end with. With `once`, only its first trigger counts.
    """

    activity: Activity
    triggers: list[Trigger]
    outcomes: list[frozenset[str]] = field(default_factory=lambda: [frozenset()])
    once: bool = False

    @property
    def name(self) -> str:
        return self.activity.name


def _sources(trigger: Trigger) -> list[str]:
    return sorted({source for source, _ in trigger})


def arranged(
    outline: Outline, listeners: Sequence[Listener], orderings: Iterable[tuple[str, str]], cautious: bool
) -> list[Activity]:
    """`orderings` are further guarantees of the runtime, for the runs in which both activities take part."""
    return _Arrangement(outline, listeners, orderings, cautious).activities()


class _Arrangement:
    def __init__(
        self, outline: Outline, listeners: Sequence[Listener], orderings: Iterable[tuple[str, str]], cautious: bool
    ) -> None:
        self.outline, self.cautious = outline, cautious
        self.listeners = {each.name: each for each in listeners}
        self.causes: networkx.DiGraph[str] = networkx.DiGraph()
        self.forward: dict[str, list[Trigger]] = {}
        self.back: list[tuple[str, Trigger]] = []
        self._split_triggers()
        outline.iterates |= bool(self.back)
        self.bodies = [networkx.descendants(self.causes, name) | {name} for name, _ in self.back]
        self.looping = set[str]().union(*self.bodies)
        self.waits: dict[str, list[str]] = {name: [] for name in self.forward}
        self.order = self.causes.copy()
        for first, second in orderings:
            if first in self.forward and second in self.forward and not networkx.has_path(self.order, second, first):
                self.order.add_edge(first, second)
                self.waits[second].append(first)
        self.guards = Guards()
        # For each activity that can run: when it does, when it takes each outcome, and what surely precedes it.
        self.running: dict[str, int] = {}
        self.options: dict[str, list[int]] = {}
        self.before: dict[str, set[str]] = {}
        # Why an activity may run again, at a time that the order does not settle.
        self.repeating: dict[str, str] = {}
        self.twins: list[Activity] = []

    def _can_happen(self, trigger: Trigger, among: Iterable[str]) -> bool:
        return all(
            source in among and (label is None or any(label in each for each in self.listeners[source].outcomes))
            for source, label in trigger
        )

    def _split_triggers(self) -> None:
        """The trigger that first makes an activity possible leads forward, as does any that closes no cycle."""
        while found := {
            name: first
            for name, each in self.listeners.items()
            if name not in self.forward
            for first in [t for t in each.triggers if self._can_happen(t, self.forward)][:1]
        }:
            for name, first in found.items():
                self.forward[name] = [first]
                self.causes.add_node(name)
                self.causes.add_edges_from((source, name) for source in _sources(first))
        for name, each in self.listeners.items():
            for trigger in each.triggers:
                if not self._can_happen(trigger, self.forward):
                    self._never_fires(name, trigger)
                elif trigger in self.forward[name]:
                    continue
                elif any(networkx.has_path(self.causes, name, source) for source in _sources(trigger)):
                    self.back.append((name, trigger))
                else:
                    self.forward[name].append(trigger)
                    self.causes.add_edges_from((source, name) for source in _sources(trigger))

    def _never_fires(self, name: str, trigger: Trigger) -> None:
        if len(trigger) > 1 and len(self.listeners[name].triggers) == 1:
            message = f"{quoted(name)} waits for all of {listed(_sources(trigger))}, and no run has them all"
            self._warn("barrier-never-fires", name, message, "wait for any of them, or only for those of one route")

    def _warn(self, kind: str, name: str, message: str, advice: str) -> None:
        site = self.listeners[name].activity.location
        places = ((site, "this step"),) if site else ()
        self.outline.warnings.append(Finding(kind, "warning", message, agents=(name,), help=advice, locations=places))

    def _guard(self, event: Event) -> int:
        source, label = event
        outcomes = zip(self.listeners[source].outcomes, self.options[source], strict=True)
        return self.guards.any_of(guard for labels, guard in outcomes if label is None or label in labels)

    def _apart(self, one: int, other: int) -> bool:
        return self.guards.together(one, other) is None

    def _cause(self, trigger: Trigger) -> Event | None:
        """The event that stands for the trigger. Guards are numbered as they arise, so it is the most specific."""
        return max(sorted(trigger, key=str), key=self._guard, default=None)

    def _condition(self, trigger: Trigger) -> int:
        return ALWAYS if (cause := self._cause(trigger)) is None else self._guard(cause)

    def _ancestors(self, trigger: Trigger) -> set[str]:
        return set(_sources(trigger)).union(*(self.before[source] for source in _sources(trigger)))

    def _mixes_rounds(self, trigger: Trigger) -> bool:
        """Whether a join may pair one event with another from an earlier iteration."""
        kinds = {
            (self._guard(event), tuple(event[0] in body for body in self.bodies))
            for event in trigger
            if event[0] in self.looping
        }
        return len(kinds) > 1

    def _is_possible(self, name: str, trigger: Trigger) -> bool:
        if not self._can_happen(trigger, self.running):
            return False
        if any(self._apart(self._guard(a), self._guard(b)) for a, b in itertools.combinations(trigger, 2)):
            if not any(source in self.looping or source in self.repeating for source in _sources(trigger)):
                self._never_fires(name, trigger)
                return False
            return self.cautious
        return True

    def _may_wait_for_all(self, triggers: Sequence[Trigger]) -> bool:
        """The model waits for every trigger. That is exact if what precedes one never runs beside another."""
        return all(
            self._apart(self.running[name], self._condition(one))
            for one, other in itertools.permutations(triggers, 2)
            for name in self._ancestors(other) - self._ancestors(one)
        )

    def activities(self) -> list[Activity]:
        place = {name: number for number, name in enumerate(self.listeners)}
        for name in networkx.lexicographical_topological_sort(self.order, key=place.__getitem__):
            if triggers := [each for each in self.forward[name] if self._is_possible(name, each)]:
                self._place(self.listeners[name], triggers)
        if self.cautious:
            self._add_twins()
        placed = [self.listeners[name].activity for name in self.running]
        for activity in placed:
            if not any(activity.routes.values()):
                activity.routes = {}
        return [*placed, *self.twins]

    def _place(self, listener: Listener, triggers: list[Trigger]) -> None:
        name, activity = listener.name, listener.activity
        waits = [other for other in self.waits[name] if other in self.running]
        sources = [source for trigger in triggers for source in _sources(trigger)]
        exclusive = all(self._apart(*map(self._condition, pair)) for pair in itertools.combinations(triggers, 2))
        again = not exclusive and not (listener.once and not self.back)
        stale = any(map(self._mixes_rounds, triggers))
        if reason := next(filter(None, map(self.repeating.get, sources)), None):
            self.repeating[name] = reason
        elif again or stale:
            self.repeating[name] = f"{quoted(name)} may start again while other steps still run"
        exact = exclusive and self._may_wait_for_all(triggers)
        if self.cautious and (stale or not exact):
            common = set.intersection(*map(self._ancestors, triggers)) - (self.looping if stale else set())
            # One that is skipped on some route would bring in its own ancestors, which need not precede this.
            waits = sorted(other for other in common if self.running[other] == ALWAYS)
            triggers, activity.sure = [frozenset()], False
            activity.doubt = f"{quoted(name)} may start before some of {listed(sorted(set(sources)))} have ended"
        elif not exclusive:
            triggers = self._earliest(listener, triggers, again and not listener.once)
        inexact = any(len({self._guard(event) for event in trigger} - {ALWAYS}) > 1 for trigger in triggers)
        unsure = inexact or not all(self.listeners[source].activity.sure for source in sources)
        activity.sure &= not (unsure or name in self.looping or name in self.repeating)
        self._wire(activity, triggers, waits)
        self.before[name] = set(waits).union(*map(self._ancestors, triggers), *map(self.before.__getitem__, waits))
        self.running[name] = self.guards.any_of(map(self._condition, triggers))
        if not self.cautious:
            # A pass that ends by going back is not a whole run, so its end state shows nothing.
            returning = {label for _, trigger in self.back for source, label in trigger if source == name}
            listener.outcomes = [each for each in listener.outcomes if not each & returning] or listener.outcomes
        self.options[name] = self.guards.options(self.running[name], len(self.running), len(listener.outcomes))
        activity.routes = {_route(labels): () for labels in listener.outcomes}

    def _earliest(self, listener: Listener, triggers: Sequence[Trigger], again: bool) -> list[Trigger]:
        """One of the triggers that can all happen: the one that orders it after the fewest steps it conflicts with."""

        def conflicts(trigger: Trigger) -> int:
            theirs = (use for name in self._ancestors(trigger) for use in self.listeners[name].activity.uses)
            return sum(overlap(use.path, own.path) for use in theirs for own in listener.activity.uses)

        first, *others = sorted(triggers, key=conflicts)
        second = next((t for t in others if not self._apart(self._condition(first), self._condition(t))), None)
        if again and second is not None:
            self.twins.append(twin := self.outline.twin(listener.activity))
            self._wire(twin, [second], [])
            both = listed(sorted({*_sources(first), *_sources(second)}))
            message = f"{quoted(listener.name)} runs once for each of {both}"
            self._warn("runs-twice", listener.name, message, "put a join in front of it, if it should run once")
        return [first]

    def _wire(self, activity: Activity, triggers: Sequence[Trigger], waits: Sequence[str]) -> None:
        causes = [cause for trigger in triggers if (cause := self._cause(trigger)) is not None]
        if all(label is None for _, label in causes):
            activity.after = tuple(dict.fromkeys(source for source, _ in causes))
        else:
            for source, label in causes:
                router = self.listeners[source]
                for labels in (each for each in router.outcomes if label is None or label in each):
                    router.activity.routes[_route(labels)] += (activity.name,)
        others = {source for trigger in triggers for source in _sources(trigger)} - {source for source, _ in causes}
        activity.waits = tuple(sorted({*others, *waits}))

    def _add_twins(self) -> None:
        loops = [(trigger, body) for (_, trigger), body in zip(self.back, self.bodies, strict=True)]
        loops = [(trigger, body) for trigger, body in loops if self._can_happen(trigger, self.running)]
        for trigger, body in loops:
            for name in sorted(body.intersection(self.running) - self._ancestors(trigger)):
                if not self._apart(self.running[name], self._condition(trigger)):
                    self.repeating.setdefault(name, f"the loop can go on while {quoted(name)} still runs")
        if any(source in self.repeating for trigger, _ in loops for source in _sources(trigger)):
            for name in sorted(self.looping.intersection(self.running)):
                self.repeating.setdefault(name, "two passes of the loop may run at once")
        for name, reason in self.repeating.items():
            twin = self.outline.twin(self.listeners[name].activity, reason)
            settled = self.before[name] - self.looping - self.repeating.keys()
            twin.after, twin.waits = (), tuple(sorted(other for other in settled if self.running[other] == ALWAYS))
            self.twins.append(twin)


def _route(labels: frozenset[str]) -> str:
    return " + ".join(sorted(labels)) or "(no label)"
