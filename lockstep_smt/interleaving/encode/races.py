"""Structural reductions: find the reads and end values that could depend on the schedule. All others are equal."""

from collections.abc import Iterator
from dataclasses import dataclass

from lockstep_smt.algebra.commutation import changes_nothing, clashes
from lockstep_smt.flow import dag
from lockstep_smt.flow.guards import ALWAYS, Option
from lockstep_smt.interleaving.encode.events import Events

# A channel, and the event that reads it. The `end` event reads every channel.
Observation = tuple[str, int]


@dataclass(frozen=True)
class Race:
    """Events connected by unordered conflicts on one channel. They may still turn out to be harmless."""

    channel: str
    members: int


class Races:
    """Masks are over `reach`, which covers the events that touch a channel with a possible conflict.

    `contests` has, for each observation that matters, the writers whose relative order it could reveal, and
    `exposed` the writers that may run before or after it. `unstable` has every observation that matters and may differ.
    """

    def __init__(self, events: Events) -> None:
        self.events = events
        shared = [name for name in events.graph.channels if not self._plainly_ordered(name)]
        self.reach = events.reach(e for name in shared for e in (*events.writers[name], *events.readers[name]))
        self._exclusive = _exclusive_masks(events, self.reach)
        self._guarded: dict[int, int] = {}
        for event in self.reach.nodes:
            self._guarded[events.guard[event]] = self._guarded.get(events.guard[event], 0) | self.reach.bit(event)
        # The events that come after another with the same guard. Only these can overwrite one on every route.
        self._following = self.reach.mask(
            e for e in self.reach.nodes if self.reach.above[e] & self._guarded[events.guard[e]]
        )
        self.writers: dict[str, int] = {}
        self.clashing: dict[str, dict[int, int]] = {}
        self.contests: dict[Observation, int] = {}
        self.exposed: dict[Observation, int] = {}
        self._visible: dict[Observation, int] = {}
        for name in shared:
            self._examine(name)
        self.unstable: dict[Observation, None] = {}
        if self.contests or self.exposed or events.drift:
            live = self._live()
            self.contests = {key: mask for key, mask in self.contests.items() if key in live}
            self.exposed = {key: mask for key, mask in self.exposed.items() if key in live}
            self._spread(live)

    def _plainly_ordered(self, name: str) -> bool:
        """One writer, with an edge to or from each reader. This spares most large graphs any reachability."""
        events = self.events
        writers = events.writers[name]
        if len(writers) != 1:
            return not writers
        return not events.readers[name] or {*writers, *events.succs[writers[0]], *events.preds[writers[0]]}.issuperset(
            events.readers[name]
        )

    def beside(self, event: int) -> int:
        """The events that are unordered with this one and not known to be on another route."""
        return ~(self.reach.ordered_with(event) | self._exclusive[self.events.guard[event]])

    def _examine(self, name: str) -> None:
        events, reach, channel = self.events, self.reach, self.events.graph.channels[name]
        writes = {reach.position[event]: events.write(event, name) for event in events.writers[name]}
        writes = {position: write for position, write in writes.items() if not changes_nothing(channel, write)}
        self.writers[name] = writers = dag.mask_of(writes)
        unordered = {position: writers & self.beside(reach.nodes[position]) for position in writes}
        clashing = self.clashing[name] = {}
        if any(unordered.values()):
            for position, mask in clashes(channel, writes, from_start=events.drift is None).items():
                if rivals := mask & unordered[position]:
                    clashing[reach.nodes[position]] = rivals
        racing = reach.mask(clashing)
        contested: dict[int, int] = {}
        for observer in (*events.readers[name], events.end):
            visible = self._visible[name, observer] = self._unmasked(name, observer)
            if observer != events.end and (either_side := visible & self.beside(observer)):
                self.exposed[name, observer] = either_side
            if (group := visible & racing) not in contested:
                contested[group] = reach.mask(event for event in reach.members(group) if clashing[event] & group)
            if contested[group]:
                self.contests[name, observer] = contested[group]

    def _unmasked(self, name: str, observer: int) -> int:
        """The writers that can affect what the observer sees."""
        events, reach = self.events, self.reach
        guard = events.guard[observer]
        visible = self.writers[name] & ~(reach.below[observer] | self._exclusive[guard])
        if observer in reach.position:
            visible &= ~reach.bit(observer)
        if events.graph.channels[name].is_plain:
            certain = self._guarded.get(ALWAYS, 0) | self._guarded.get(guard, 0)
            for overwriter in reach.latest(visible & reach.above[observer] & certain):
                visible &= ~reach.above[overwriter]
            for overwriter in reach.members(visible & reach.above[observer] & ~certain & self._following):
                visible &= ~(reach.above[overwriter] & self._guarded[events.guard[overwriter]])
        return visible

    def visible(self, observation: Observation) -> list[int]:
        if observation in self._visible:
            return self.reach.members(self._visible[observation])
        return [writer for writer in self.events.writers[observation[0]] if writer != observation[1]]

    def _live(self) -> dict[Observation, None]:
        """The observations from which a difference could reach a route or the end state."""
        events = self.events
        pending = [(name, events.end) for name in events.graph.channels]
        pending += [(name, router) for router in events.routers for name in events.agent(router).reads]
        live = dict.fromkeys(pending)
        unvisited = dict(self.writers)
        while pending:
            name, _ = observation = pending.pop()
            if name in unvisited:
                writers = self.reach.members(self._visible[observation] & unvisited[name])
                unvisited[name] &= ~self._visible[observation]
            else:
                writers = self.visible(observation)
            for writer in writers:
                if events.write(writer, name).opaque:
                    found = [(read, writer) for read in events.agent(writer).reads if (read, writer) not in live]
                    live.update(dict.fromkeys(found))
                    pending += found
        return live

    def _spread(self, live: dict[Observation, None]) -> None:
        """Follow differences forward: an agent that may read different values may write different opaque ones."""
        events = self.events
        pending = [*self.contests, *self.exposed, *(key for key in live if key[0] in (events.drift or ()))]
        self.unstable = dict.fromkeys(pending)
        stable: dict[str, list[Observation]] = {}
        for observation in live:
            if observation not in self.unstable:
                stable.setdefault(observation[0], []).append(observation)
        affected = {events.end}
        while pending:
            if (event := pending.pop()[1]) in affected:
                continue
            affected.add(event)
            for write in events.agent(event).writes:
                if write.opaque and (candidates := stable.get(write.channel)):
                    reached = [key for key in candidates if self._sees(key, event)]
                    self.unstable.update(dict.fromkeys(reached))
                    stable[write.channel] = [key for key in candidates if key not in self.unstable]
                    pending += reached

    def _sees(self, observation: Observation, writer: int) -> bool:
        if observation in self._visible:
            return bool(self._visible[observation] & self.reach.bit(writer))
        return writer != observation[1]

    def rivals(self) -> dict[str, dict[int, int]]:
        """For each channel, each racing event and those that it races with. A reader lists writers, not vice versa."""
        contested: dict[str, int] = {}
        for (name, _), mask in self.contests.items():
            contested[name] = contested.get(name, 0) | mask
        rivals = {
            name: {event: self.clashing[name][event] & mask for event in self.reach.members(mask)}
            for name, mask in contested.items()
        }
        for (name, reader), mask in self.exposed.items():
            of_channel = rivals.setdefault(name, {})
            of_channel[reader] = of_channel.get(reader, 0) | mask
        return {name: rivals[name] for name in self.events.graph.channels if name in rivals}

    def groups(self) -> Iterator[tuple[Race, dict[int, int]]]:
        """Each race, with the rivals of its channel."""
        for name, rivals in self.rivals().items():
            components: list[int] = []
            covered = 0
            for event, mask in rivals.items():
                mask |= self.reach.bit(event)
                if mask & covered:
                    for other in [other for other in components if other & mask]:
                        components.remove(other)
                        mask |= other
                components.append(mask)
                covered |= mask
            for members in sorted(components, key=lambda mask: mask & -mask):
                yield Race(name, members), rivals


def _exclusive_masks(events: Events, reach: dag.Reach) -> list[int]:
    """For each guard, events that cannot run when it holds: those that need another route of a router that it needs."""
    table = events.guards.table
    dominator = [ALWAYS] * len(table)
    for guard, entry in enumerate(table):
        if isinstance(entry, Option):
            dominator[guard] = entry.parent
        elif entry:
            common, *others = entry
            for other in others:
                while common != other:
                    common, other = min(common, other), dominator[max(common, other)]
            dominator[guard] = common
    needing = [0] * len(table)
    for event in reach.nodes:
        needing[events.guard[event]] |= reach.bit(event)
    on_some_route: dict[int, int] = {}
    for guard in range(len(table) - 1, 0, -1):
        needing[dominator[guard]] |= needing[guard]
        if isinstance(entry := table[guard], Option):
            on_some_route[entry.router] = on_some_route.get(entry.router, 0) | needing[guard]
    exclusive = [0] * len(table)
    for guard, entry in enumerate(table):
        if isinstance(entry, Option):
            exclusive[guard] = exclusive[entry.parent] | (on_some_route[entry.router] & ~needing[guard])
        elif entry:
            exclusive[guard] = -1
            for member in entry:
                exclusive[guard] &= exclusive[member]
    return exclusive
