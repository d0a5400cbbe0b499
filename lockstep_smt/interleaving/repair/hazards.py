"""Generalise one diverging swap to a hazard, which every fix must rule out.

A hazard keeps only the order facts that carry the difference from the swap to a route or the end state. It takes
opaque values to be as telling as possible: new, and different whenever their agent's reads differ.
On a channel with no room for that, it keeps the witness's values and runs the reducer.
"""

import itertools
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

from lockstep_smt.algebra.commutation import changes_nothing, has_closed_form
from lockstep_smt.algebra.stateful_theories import rounds
from lockstep_smt.interleaving.encode.events import Events
from lockstep_smt.interleaving.repair.observed import Observed
from lockstep_smt.interleaving.witness.runs import Witness
from lockstep_smt.model import types
from lockstep_smt.model.graph import Write
from lockstep_smt.model.values import EMPTY, OPAQUE, Marker, finite_domain
from lockstep_smt.replay.folds import fold

Facts = frozenset[tuple[int, int]]
# Facts that make a difference reach a reader, or the end state for None.
Arrival = tuple[Facts, int | None]
_MOST_LINKS = 1_000
# Floats near 1e200 absorb any sum of floats below this.
_MODEST = 1e100


@dataclass(frozen=True)
class Hazard:
    """The graph diverges if the two events can run back to back in a schedule with each (earlier, later) fact.

    In the facts, `first` stands for both events.
    """

    first: int
    second: int
    facts: Facts


def is_roomy(events: Events, name: str) -> bool:
    """Whether the channel has a closed form, and an opaque write can always show or carry a difference in it."""
    channel = events.graph.channels[name]
    if not has_closed_form(channel, (events.write(event, name) for event in events.writers[name])):
        return False
    match channel.builtin.theory, channel.type:
        case "register", type_:
            return _has_values(type_, endless=False)
        case "word", types.ListOf(item):
            return _has_values(item, endless=False)
        case "keyed", types.SetOf(item):
            return _has_values(item, endless=True)
        case "keyed", types.DictOf(key, value):
            return _has_values(key, endless=True) and _has_values(value, endless=False)
        case "extreme", type_ if channel.builtin.selects:
            return _can_be_passed(type_, _literals(events, name))
    return channel.builtin.joins_text or channel.builtin.sums


def _literals(events: Events, name: str) -> list[Any]:
    values = [events.graph.channels[name].initial, *(events.write(w, name).value for w in events.writers[name])]
    return [value for value in values if not isinstance(value, Marker)]


def _can_be_passed(type_: types.Type, literals: list[Any]) -> bool:
    """Whether the type has ample values both above and below all the literals."""
    if isinstance(type_, types.TupleOf) and type_.items:
        return _can_be_passed(type_.items[0], [value[0] for value in literals])
    if type_ == types.STR:
        return all(value.strip("\0") for value in literals)
    return type_ == types.INT or (type_ == types.FLOAT and all(abs(value) < _MODEST for value in literals))


def _has_values(type_: types.Type, endless: bool) -> bool:
    """Whether the type is known to have at least two values or, if `endless`, never to run out of them."""
    if (domain := finite_domain(type_)) is not None:
        return len(domain) > 1 and not endless
    match type_:
        case types.OneOf(parts) | types.TupleOf(parts):
            return any(_has_values(part, endless) for part in parts)
        case types.SetOf(item) | types.DictOf(item):
            return not endless or _has_values(item, endless)
    return isinstance(type_, types.AnyType | types.Scalar | types.ListOf)


def passes_differences_on(events: Events, event: int, name: str) -> bool:
    return events.write(event, name).opaque and name in events.agent(event).reads


def hazard_of(witness: Witness) -> Hazard:
    assert witness.swap is not None
    chain = _Chain(witness, *witness.swap)
    facts = chain.shortest()
    return Hazard(*witness.swap, chain.every_conflict() if facts is None else facts)


class _Chain:
    def __init__(self, witness: Witness, first: int, second: int) -> None:
        self.witness, self.events, self.finished = witness, witness.events, witness.first.run.finished
        self.first, self.second = first, second
        self.steps = witness.first.steps
        self.place = {event: place for place, event in enumerate(self.steps)}
        self.place[second] = self.place[first]

    def _facts(self, *pairs: tuple[int, int]) -> Facts:
        """Iterations are always in order, so facts that span two say nothing."""
        merged = ([self.first if event == self.second else event for event in pair] for pair in pairs)
        return frozenset((a, b) for a, b in merged if a != b and self.events.iteration(a) == self.events.iteration(b))

    def every_conflict(self) -> Facts:
        """Schedules that order each conflicting pair alike behave alike, whatever the reducers are."""
        return self._facts(
            *(
                (earlier, later)
                for (earlier, one), (later, other) in itertools.combinations(self.steps.items(), 2)
                if any(name in other.writes or name in self.events.agent(later).reads for name in one.writes)
                or any(name in other.writes for name in self.events.agent(earlier).reads)
            )
        )

    def shortest(self) -> Facts | None:
        pending = deque(self._links(None, frozenset(), frozenset()))
        visited: set[tuple[int, frozenset[str]]] = set()
        complete = []
        while pending:
            facts, reader, spent = pending.popleft()
            if reader is None or len(self.events.agent(reader).routes) > 1:
                complete.append(facts)
            elif (reader, spent) not in visited and len(visited) < _MOST_LINKS:
                visited.add((reader, spent))
                pending += self._links(reader, facts, spent)
        return min(complete, key=len, default=None)

    def _links(
        self, reader: int | None, facts: Facts, spent: frozenset[str]
    ) -> Iterator[tuple[Facts, int | None, frozenset[str]]]:
        """One more link, from the swap or from a misled reader.

        A link on a channel that is not roomy fixes all its opaque values, so that channel is then `spent`.
        """
        events = self.events
        for more, observer in self._origins() if reader is None else self._from_reader(reader):
            yield facts | more, observer, spent
        sources = (self.first, self.second) if reader is None else (reader,)
        for name in dict.fromkeys(name for source in sources for name in self.steps[source].writes):
            if rounds(events.graph.channels[name]) and _can_be_passed(types.FLOAT, _literals(events, name)):
                for more, observer in self._by_huge_floats(name, reader):
                    yield facts | more, observer, spent | {name}
            if name not in spent and not is_roomy(events, name):
                for pairs, observer in Observed(self.witness, name, reader).arrivals():
                    yield facts | self._facts(*pairs), observer, spent | {name}

    def _by_huge_floats(self, name: str, reader: int | None) -> Iterator[Arrival]:
        """Links through a float sum. Huge opaque values absorb the literals, and the other opaque ones are zero."""
        events, pair = self.events, (self.first, self.second)
        opaque = [e for e, step in self.steps.items() if name in step.writes and events.write(e, name).opaque]
        if reader is not None:
            yield from self._carried(name, reader, lambda _: False) if reader in opaque else ()
            return
        yield from ((frozenset(), r) for r, w in (pair, pair[::-1]) if w in opaque and name in events.agent(r).reads)
        if self.first in opaque and self.second in opaque and opaque[0] not in pair:
            # Two summands commute, but after a third their order can change the rounding.
            third = self._facts((opaque[0], self.first))
            yield from ((third | more, observer) for more, observer in self._carried(name, self.first, lambda _: False))

    def _writers(self, name: str) -> list[int]:
        """The channel's writers in this run, apart from the swapped pair."""
        return [e for e, step in self.steps.items() if name in step.writes and e not in (self.first, self.second)]

    def _origins(self) -> Iterator[Arrival]:
        events, pair = self.events, (self.first, self.second)
        for name in self.steps[self.first].writes:
            if name in self.steps[self.second].writes and is_roomy(events, name):
                yield from self._from_both_writing(name, *(events.write(event, name) for event in pair))
        for reader, writer in (pair, pair[::-1]):
            for name in events.agent(reader).reads:
                if name in self.steps[writer].writes and is_roomy(events, name):
                    yield from ((facts, reader) for facts in self._visible_change(name, events.write(writer, name)))

    def _from_both_writing(self, name: str, one: Write, other: Write) -> Iterator[Arrival]:
        channel = self.events.graph.channels[name]
        if changes_nothing(channel, one) or changes_nothing(channel, other):
            return
        literals = [write.value for write in (one, other) if not write.opaque]
        if channel.is_plain and (len(literals) < 2 or one.value != other.value):
            yield from self._carried(name, self.first, lambda z: not passes_differences_on(self.events, z, name))
        elif channel.builtin.is_word and (len(literals) < 2 or one.value + other.value != other.value + one.value):
            yield from self._carried(name, self.first, lambda _: False)
        elif channel.builtin.by_key:
            for key in literals[0] if literals else [OPAQUE]:
                if len(literals) < 2 or (key in other.value and one.value[key] != other.value[key]):
                    setters = [z for z in self._writers(name) if self._literal_part(z, name, key) is not OPAQUE]
                    yield from self._carried(name, self.first, setters.__contains__)

    def _from_reader(self, reader: int) -> Iterator[Arrival]:
        events = self.events
        partner = {self.first: self.second, self.second: self.first}.get(reader)
        for write in events.agent(reader).writes:
            name = write.channel
            if not write.opaque or not is_roomy(events, name):
                continue
            if not events.graph.channels[name].is_plain:
                yield from self._carried(name, reader, lambda _: False)
            elif partner is None or name not in self.steps[partner].writes:
                yield from self._carried(name, reader, lambda z, c=name: not passes_differences_on(events, z, c))  # type: ignore[misc]

    def _carried(self, name: str, source: int, erases: Callable[[int], bool]) -> Iterator[Arrival]:
        """Where a difference that `source` leaves in the channel is seen, before a writer `erases` it."""
        erasers = [z for z in self._writers(name) if z != source and erases(z)]
        if source not in (self.first, self.second) and self.events.graph.channels[name].is_plain:
            erasers += [z for z in (self.first, self.second) if name in self.steps[z].writes]
        earlier = [(z, source) for z in erasers if self.place[z] < self.place[source]]
        later = [z for z in erasers if self.place[z] > self.place[source]]
        if self.finished and not later:
            yield self._facts(*earlier), None
        for event in self.steps:
            if self.place[event] > self.place[source] and name in self.events.agent(event).reads:
                if any(self.place[z] < self.place[event] for z in later):
                    break
                yield self._facts(*earlier, (source, event), *((event, z) for z in later)), event

    def _literal_part(self, event: int, name: str, key: Any) -> Any:
        """What a literal write sets: the whole value for the key EMPTY, else its value there. OPAQUE if nothing."""
        return _part(self.events.write(event, name).value, key)

    def _visible_change(self, name: str, write: Write) -> Iterator[Facts]:
        """Facts under which the write changes what the swapped reader sees."""
        channel, swap = self.events.graph.channels[name], self.first
        if changes_nothing(channel, write):
            return
        if write.opaque or channel.builtin.adds_up:
            yield frozenset()
            return
        before = [z for z in self._writers(name) if self.place[z] < self.place[swap]]
        after = [z for z in self._writers(name) if self.place[z] > self.place[swap]]
        if channel.is_plain or channel.builtin.by_key:
            for key in [EMPTY] if channel.is_plain else write.value:
                value = _part(write.value, key)
                same = {z for z in (*before, *after) if self._literal_part(z, name, key) == value}
                facts = [(swap, z) for z in after if z in same]
                if same.isdisjoint(before) and _part(channel.initial, key) != value:
                    yield self._facts(*facts)
                    continue
                setters = [z for z in before if key is EMPTY or self._literal_part(z, name, key) is not OPAQUE]
                if setters and setters[-1] not in same:
                    yield self._facts(*facts, (setters[-1], swap), *((z, setters[-1]) for z in before if z in same))
            return
        # What remains only grows, so the write shows unless the literals before it already cover it.
        state, facts = channel.initial, []
        for z in (*before, *after):
            other = self.events.write(z, name)
            grown = state if other.opaque else fold(channel, state, [other.value])
            if fold(channel, grown, [write.value]) != grown:
                state = grown
            elif z in before:
                return
            else:
                facts.append((swap, z))
        if fold(channel, state, [write.value]) != state:
            yield self._facts(*facts)


def _part(value: Any, key: Any) -> Any:
    return value if value is OPAQUE or key is EMPTY else value.get(key, OPAQUE)
