"""Count the end states of one scenario, taking opaque values to be as different as they can be."""

import itertools
import math
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

import networkx

from lockstep_smt.algebra.commutation import changes_nothing, has_closed_form
from lockstep_smt.checks.certificate.extensions import linear_extensions
from lockstep_smt.checks.certificate.scenarios import Scenario
from lockstep_smt.flow.order import Order
from lockstep_smt.interleaving.encode.events import Events
from lockstep_smt.interleaving.encode.races import Races
from lockstep_smt.interleaving.repair.hazards import is_roomy
from lockstep_smt.model import types
from lockstep_smt.model.certificate import LockedGroup, Risk
from lockstep_smt.model.graph import Channel, Write
from lockstep_smt.model.templates import Hole, filled, holes_in, template_of
from lockstep_smt.model.values import OPAQUE, finite_domain, freeze, sample
from lockstep_smt.notation.literals import conforms
from lockstep_smt.replay.folds import fold

MOST_STATES = 30_000
_MOST_PAIRED_KEYS = 16
_UNUSUAL = 7_304_958_671_000
# Larger integers do not survive most JSON readers, or Python's own conversion to text.
LARGEST_COUNT = 10**300


def risk_of(scenario: Scenario) -> Risk:
    if not scenario.finishes:
        return Risk(1, None, 0.0, (), "each further iteration can add end states")
    events = Events(Order(scenario.graph))
    races = Races(events)
    groups, low, high, why = [], 1, 1, None
    for observations in _locked(races):
        group = _Group(races, observations)
        least, most, reason = group.count()
        low, high, why = low * least, high * most, why or reason
        if most > 1:
            agents = dict.fromkeys(scenario.names[events.agent(event).name] for event in group.reach.nodes)
            groups.append(
                LockedGroup(
                    tuple(group.channels), tuple(agents), min(least, LARGEST_COUNT), least == most <= LARGEST_COUNT
                )
            )
    if low > LARGEST_COUNT:
        why = "the count is too large to write out"
    bounded = scenario.partial is None and high <= LARGEST_COUNT
    why = scenario.partial or (why if low != high or not bounded else None)
    return Risk(min(low, LARGEST_COUNT), high if bounded else None, math.log2(low), tuple(groups), why)


def _locked(races: Races) -> list[list[tuple[str, int]]]:
    """Observations in groups that resolve independently of each other.

    Events that share a channel are tied both ways. Order edges can couple two such sets, so a group is a strongly
    connected component of the ties and the order together.
    """
    events = races.events
    if not races.unstable:
        return []
    ties: networkx.DiGraph[Hashable] = networkx.DiGraph()
    ties.add_edges_from((pred, event) for event, preds in enumerate(events.preds) for pred in preds)
    for observation in races.unstable:
        name, observer = observation
        for event in [*races.visible(observation), *[observer] * (observer != events.end)]:
            ties.add_edges_from([(name, event), (event, name)])
    component = {
        node: place for place, nodes in enumerate(networkx.strongly_connected_components(ties)) for node in nodes
    }
    groups: dict[int, list[tuple[str, int]]] = {}
    rank = {name: place for place, name in enumerate(events.graph.channels)}
    for observation in sorted(races.unstable, key=lambda key: rank[key[0]]):
        groups.setdefault(component[observation[0]], []).append(observation)
    return list(groups.values())


class _Group:
    def __init__(self, races: Races, observations: Sequence[tuple[str, int]]) -> None:
        self.events = events = races.events
        self.channels = {name: events.graph.channels[name] for name, _ in observations}
        self.shown = [name for name, observer in observations if observer == events.end]
        self.reads: dict[int, list[str]] = {}
        self.writes: dict[int, dict[str, Write]] = {}
        for name, observer in observations:
            if observer != events.end:
                self.reads.setdefault(observer, []).append(name)
            for writer in races.visible((name, observer)):
                if not changes_nothing(self.channels[name], write := events.write(writer, name)):
                    self.writes.setdefault(writer, {})[name] = write
        self.reach = events.reach({*self.reads, *self.writes})
        self._numbers: dict[Hashable, int] = {}

    def count(self) -> tuple[int, int, str | None]:
        """Lower and upper bounds, and why they differ."""
        reach = self.reach
        everyone = (1 << len(reach.nodes)) - 1
        above, below = (
            {p: masks[event] for p, event in enumerate(reach.nodes)} for masks in (reach.above, reach.below)
        )
        if not self.reads and len(self.channels) == 1 and self._is_generic():
            [(name, channel)] = self.channels.items()
            if channel.is_plain:
                last = {freeze(self._value(event, name, ())) for event in reach.latest(everyone)}
                return len(last), len(last), None
        if not self.reads and self._tells_every_order():
            low, high = linear_extensions(everyone, above, below)
            return low, high, "there are too many orders to count"
        try:
            found, complete = self._enumerate(above)
        except Exception:  # A user's reducer or class may refuse made-up values.
            found, complete = 1, False
        if complete and self._is_generic():
            return found, found, None
        why = "the count depends on values that are not known" if complete else "there are too many states to list"
        domains = [self._domain(self.channels[name]) for name in self.shown]
        most = [math.prod(len(domain or ()) for domain in domains)] if None not in domains else []
        if not self.reads and not complete:
            counts = [self._count_alone(name, above, below) for name in self.shown]
            found = max(found, *(low for low, _ in counts))
            most.append(math.prod(high for _, high in counts))
        return found, max(found, min([linear_extensions(everyone, above, below)[1], *most])), why

    def _count_alone(self, name: str, above: dict[int, int], below: dict[int, int]) -> tuple[int, int]:
        """Bounds on the values that one channel can end with, where no write depends on a read."""
        writers = self.reach.mask(self._writes_to(name))
        if self.channels[name].is_plain:
            return 1, len(list(self.reach.latest(writers)))
        low, high = linear_extensions(writers, above, below)
        return low if self._tells_orders_apart(name) else 1, high

    def _writes_to(self, name: str) -> dict[int, Write]:
        return {event: own[name] for event, own in self.writes.items() if name in own}

    def _domain(self, channel: Channel) -> list[Any] | None:
        """The values that it can end with, if they are few."""
        templates = (template_of(channel, write) for write in self._writes_to(channel.name).values())
        typed = all(template == Hole(channel.type) or conforms(template, channel.type) for template in templates)
        return (
            finite_domain(channel.type) if typed and channel.function is None and channel.held == channel.type else None
        )

    def _is_generic(self) -> bool:
        """Whether made-up values tell apart every pair of runs that any values could."""
        return all(map(self._has_generic_values, self.channels.values()))

    def _has_generic_values(self, channel: Channel) -> bool:
        writes = self._writes_to(channel.name).values()
        is_read = any(channel.name in names for names in self.reads.values())
        starts_unknown = channel.initial is OPAQUE and (is_read or not channel.is_plain)
        holes = [hole for write in writes for hole in holes_in(template_of(channel, write))]
        if not holes and not starts_unknown:
            return True
        if channel.builtin.theory == "extreme" or not is_roomy(self.events, channel.name):
            return False
        # Which of a literal's keys an unknown dict had best overwrite is a search of its own.
        whole = [isinstance(template_of(channel, write), Hole) for write in writes]
        if channel.builtin.by_key and any(whole):
            return all(whole) and len(whole) <= _MOST_PAIRED_KEYS
        return all(_has_ample_samples(hole.type) for hole in [*holes, *[Hole(channel.type)] * starts_unknown])

    def _tells_every_order(self) -> bool:
        everyone = (name for name in self.shown if len(self._writes_to(name)) == len(self.reach.nodes))
        return any(map(self._tells_orders_apart, everyone))

    def _tells_orders_apart(self, name: str) -> bool:
        """It is a list, and no two of its writes start alike, so each order of them gives another list."""
        channel, writes = self.channels[name], list(self._writes_to(name).values())
        # Whole lists of any two items can always differ, if only in where those stand.
        free = all(write.shape is OPAQUE for write in writes) and is_roomy(self.events, name)
        appends = channel.builtin.is_word and has_closed_form(channel, writes)
        if not (appends and (free or self._has_generic_values(channel))):
            return False
        return len({(OPAQUE, n) if w.opaque else freeze(w.value[0]) for n, w in enumerate(writes)}) == len(writes)

    def _value(self, event: int, name: str, seen: Hashable) -> Any:
        write = self.writes[event][name] if event >= 0 else Write(name)
        if not write.opaque:
            return write.value
        number = self._numbers.setdefault((event, name, seen), len(self._numbers) + 1)
        channel = self.channels[name]
        if channel.builtin.by_key and isinstance(template_of(channel, write), Hole) and is_roomy(self.events, name):
            return self._generic_dict(name, event, number)
        return _generic(channel, write, number)

    def _generic_dict(self, name: str, event: int, number: int) -> dict[Any, Any]:
        """It shares a key with each other write, so that the result shows which of the two came last."""
        writes = self._writes_to(name)
        known = [key for write in writes.values() if not write.opaque for key in write.value]
        shared = [("\x00", *sorted((event, other))) for other in itertools.islice(writes, _MOST_PAIRED_KEYS)]
        return dict.fromkeys([*known, *shared, "\x00", f"\x00{number}"], f"\x00{number}")

    def _enumerate(self, above: Mapping[int, int]) -> tuple[int, bool]:
        """Depth first over (events done, state), so that stopping early has still found some end states."""
        nodes, names = self.reach.nodes, list(self.channels)
        start = tuple(self._value(-1, n, ()) if c.initial is OPAQUE else c.initial for n, c in self.channels.items())
        pending, seen, ends = [(0, start)], set[Hashable](), set[Hashable]()
        while pending and len(seen) <= MOST_STATES // max(len(nodes) // 16, 1):
            done, state = pending.pop()
            ready = [p for p in range(len(nodes)) if not done >> p & 1 and not above[p] & ~done]
            if not ready:
                ends.add(tuple(freeze(state[names.index(name)]) for name in self.shown))
            for position in ready:
                event, values = nodes[position], dict(zip(names, state, strict=True))
                read = tuple(freeze(values[name]) for name in self.reads.get(event, ()))
                for name in self.writes.get(event, ()):
                    values[name] = fold(self.channels[name], values[name], [self._value(event, name, read)])
                if (key := (done | 1 << position, tuple(map(freeze, values.values())))) not in seen:
                    seen.add(key)
                    pending.append((key[0], tuple(values.values())))
        return max(len(ends), 1), not pending


def _has_ample_samples(type_: types.Type) -> bool:
    """Whether `sample` gives a new value of the type for every number."""
    if isinstance(type_, types.ListOf | types.SetOf):
        return _has_ample_samples(type_.item)
    if isinstance(type_, types.DictOf):
        return _has_ample_samples(type_.value)
    if isinstance(type_, types.TupleOf):
        return any(map(_has_ample_samples, type_.items))
    if isinstance(type_, types.OneOf):
        return any(_has_ample_samples(m) for m in [m for m in type_.members if finite_domain(m) is None][:1])
    return type_ in (types.ANY, types.INT, types.FLOAT, types.STR)


def _generic(channel: Channel, write: Write, number: int) -> Any:
    """A value that no literal has, and that no sum of others can imitate, as far as its type has one."""
    if channel.builtin.sums and channel.type == types.INT:
        return 1 << (256 + 24 * number)
    unusual = number if channel.function is not None else _UNUSUAL + number
    return filled(template_of(channel, write), lambda hole: sample(hole.type, unusual, f"\x00{number}\x00"))
