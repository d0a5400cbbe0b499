"""Count the end states of one scenario, taking opaque values to be as different as they can be."""

import math
from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import Any

import networkx

from lockstep_smt.certificate.extensions import linear_extensions
from lockstep_smt.certificate.scenarios import Scenario
from lockstep_smt.confluence.commutation import WORDS, changes_nothing, has_closed_form
from lockstep_smt.confluence.interleaving.events import Events
from lockstep_smt.confluence.interleaving.races import Races
from lockstep_smt.model import types
from lockstep_smt.model.certificate import LockedGroup, Risk
from lockstep_smt.model.graph import OPAQUE, Channel, Write
from lockstep_smt.model.order import Order
from lockstep_smt.model.templates import Echo, filled
from lockstep_smt.model.values import freeze, sample
from lockstep_smt.repair.hazards import is_roomy
from lockstep_smt.replay.folds import fold

MOST_STATES = 100_000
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
            if channel.reducer == "last":
                last = {freeze(self._value(event, name, ())) for event in reach.latest(everyone)}
                return len(last), len(last), None
        if not self.reads and self._tells_every_order():
            low, high = linear_extensions(everyone, above, below)
            return low, high, "there are too many orders to count"
        found, complete = self._enumerate(above)
        if complete and self._is_generic():
            return found, found, None
        why = "the count depends on values that are not known" if complete else "there are too many states to list"
        return found, max(found, linear_extensions(everyone, above, below)[1]), why

    def _is_generic(self) -> bool:
        """Whether made-up values tell apart every pair of runs that any values could."""
        for name, channel in self.channels.items():
            opaque = channel.initial is OPAQUE or any(own[name].opaque for own in self.writes.values() if name in own)
            if opaque and not (is_roomy(self.events, name) and channel.reducer not in ("max", "min", "any", "all")):
                return False
        return True

    def _tells_every_order(self) -> bool:
        """Every event appends to one list, and no two start their writes alike, so each order gives its own list."""
        for name, channel in self.channels.items():
            writes = [own[name] for own in self.writes.values() if name in own]
            appends = channel.reducer in WORDS and has_closed_form(channel, writes) and self._is_generic()
            firsts = (
                {(OPAQUE, place) if w.opaque else freeze(w.value[0]) for place, w in enumerate(writes)}
                if appends
                else ()
            )
            if len(firsts) == len(self.reach.nodes) and name in self.shown:
                return True
        return False

    def _value(self, event: int, name: str, seen: Hashable) -> Any:
        write = self.writes[event][name] if event >= 0 else Write(name)
        if not write.opaque:
            return write.value
        number = self._numbers.setdefault((event, name, seen), len(self._numbers) + 1)
        return _generic(self.channels[name], write, number, self._literal_keys(name))

    def _literal_keys(self, name: str) -> Iterator[Any]:
        if self.channels[name].reducer == "merge":
            yield from (
                key for own in self.writes.values() if name in own and not own[name].opaque for key in own[name].value
            )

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
                try:
                    for name in self.writes.get(event, ()):
                        values[name] = fold(self.channels[name], values[name], [self._value(event, name, read)])
                except Exception:  # A custom reducer may refuse made-up values.
                    return max(len(ends), 1), False
                if (key := (done | 1 << position, tuple(map(freeze, values.values())))) not in seen:
                    seen.add(key)
                    pending.append((key[0], tuple(values.values())))
        return max(len(ends), 1), not pending


def _generic(channel: Channel, write: Write, number: int, keys: Iterator[Any]) -> Any:
    """A value that no literal has, and that no sum or merge of others can imitate."""
    label = f"\x00{number}\x00"
    if channel.reducer == "sum" and channel.type == types.INT:
        return 1 << (256 + 24 * number)
    if channel.reducer == "merge":
        return {**dict.fromkeys([*keys, "\x00"], label), label: label}
    if channel.reducer == "last":
        return label
    if write.shape is not OPAQUE and not isinstance(write.shape, Echo):
        return filled(write.shape, lambda hole: sample(hole.type, number, label))
    return sample(channel.written, (1 << 64) + number if channel.function is None else number, label)
