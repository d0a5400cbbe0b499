"""Lower bounds that hold for every fix, over all pairs of agents.

A demand is a set of agents that needs so many new orderings, each of which starts at an agent in its `tails`.
No two of them start at the same agent, so a fix has at least as many orderings as it takes agents to meet every demand.
"""

import functools
import itertools
import operator
from collections import Counter, deque
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lockstep_smt.flow import dag
from lockstep_smt.flow.guards import ALWAYS
from lockstep_smt.flow.order import Cost
from lockstep_smt.interleaving.decide.search import racing_pairs
from lockstep_smt.interleaving.encode.races import Race, Races
from lockstep_smt.interleaving.repair.hazards import Hazard, is_roomy, passes_differences_on
from lockstep_smt.interleaving.repair.packing import disjoint_total, weighted_total
from lockstep_smt.model.values import OPAQUE, freeze

# Descendant masks over all agents take quadratic memory.
MOST_AGENTS = 20_000
_MOST_KEYS = 8
# Part of a demand is a demand too, and says more about where its orderings start.
_MOST_PARTS = 60


@dataclass(frozen=True)
class Bounds:
    """`starts` has groups of agents, each with how many of them must start an ordering. It can be read once."""

    orderings: int
    critical_path: Cost
    starts: Iterable[tuple[Sequence[int], int]] = ()


@dataclass(frozen=True)
class _Demand:
    orderings: int
    tails: int
    critical_path: Cost


def lower_bounds(races: Races, hazards: Iterable[Hazard], goal: int = 0) -> Bounds:
    """With a `goal`, the size of a known fix, more effort goes into reaching it."""
    order = races.events.order
    if order.size > MOST_AGENTS:
        return Bounds(1, order.critical_path_cost())
    finder = _Demands(races, _MOST_PARTS if goal else 0)
    demands = [demand for group in races.groups() for demand in finder.of_race(*group)]
    demands += [finder.chain([hazard.first, hazard.second]) for hazard in hazards if not hazard.facts]
    needed = {d.tails: d.orderings for d in sorted(demands, key=lambda d: d.orderings) if d.orderings}
    total = max(disjoint_total(needed), 1)
    if total < goal:
        total = max(total, weighted_total(needed, goal))
    path = max([order.critical_path_cost(), *(demand.critical_path for demand in demands)])
    return Bounds(total, path, ((finder.reach.members(tails), count) for tails, count in needed.items()))


class _Demands:
    def __init__(self, races: Races, most_parts: int) -> None:
        self.most_parts = most_parts
        self.races, self.events, order = races, races.events, races.events.order
        self.reach = dag.Reach(order.preds, order.succs, order.sequence, range(order.size))
        self.costs, self.heads, self.rests = order.costs, order.start_times(), order.start_times(from_end=True)

    def of_race(self, race: Race, rivals: dict[int, int]) -> Iterator[_Demand]:
        """What the end state alone demands, on one choice of routes that finishes."""
        events, name, reach = self.events, race.channel, self.races.reach
        if not self.races.contests.get((name, events.end), 0) & race.members or not is_roomy(events, name):
            return
        writers = reach.members(self.races.writers[name])
        if events.order.control.loops or any(events.guard[writer] != ALWAYS for writer in writers):
            first, second = next(racing_pairs(self.races, race, rivals))
            holds = events.holding(events.guards.together(events.guard[first], events.guard[second]) or {})
            if any(holds[guard] for guard in events.restarts.values()):
                return
            writers = [writer for writer in writers if holds[events.guard[writer]]]
        channel = events.graph.channels[name]
        values = {writer: events.write(writer, name).value for writer in writers}
        if channel.builtin.is_word or (
            channel.is_plain and all(passes_differences_on(events, w, name) for w in writers)
        ):
            racing = [w for w in writers if race.members & reach.bit(w)]
            yield self.chain(self._clashing_antichain(name, racing))
            yield from map(self.chain, itertools.islice(self._small_antichains(name, racing), self.most_parts))
        elif channel.is_plain:
            yield from self._one_last({w: (OPAQUE, w) if v is OPAQUE else freeze(v) for w, v in values.items()})
        elif channel.builtin.by_key:
            keys = Counter(key for value in values.values() if value is not OPAQUE for key in value)
            for key in [OPAQUE, *(key for key, _ in keys.most_common(_MOST_KEYS))]:
                setters: dict[int, Any] = {w: v for w, v in values.items() if v is OPAQUE or key in v}
                if len(setters) > 1:
                    yield from self._one_last(
                        {w: (OPAQUE, w) if v is OPAQUE else freeze(v[key]) for w, v in setters.items()}
                    )

    def _clashing_antichain(self, name: str, writers: Sequence[int]) -> list[int]:
        clashing, reach = self.races.clashing[name], self.races.reach
        best: list[int] = []
        for attempt in (writers, writers[::-1], sorted(writers, key=lambda w: -clashing.get(w, 0).bit_count())):
            chosen, allowed = [], -1
            for writer in attempt:
                if allowed & reach.bit(writer):
                    chosen.append(writer)
                    allowed &= clashing.get(writer, 0)
            best = max(best, chosen, key=len)
        return best

    def _small_antichains(self, name: str, writers: Sequence[int]) -> Iterator[list[int]]:
        """Sets of writers that all clash, the smallest first."""
        clashing, reach = self.races.clashing[name], self.races.reach
        among = reach.mask(writers)
        pending = deque(([writer], clashing.get(writer, 0) & among & -reach.bit(writer)) for writer in writers)
        while pending:
            chosen, allowed = pending.popleft()
            for writer in reach.members(allowed):
                yield [*chosen, writer]
                pending.append(([*chosen, writer], allowed & clashing.get(writer, 0) & -reach.bit(writer)))

    def _tails(self, agents: Sequence[int]) -> list[int]:
        """Where an ordering on a path from each agent to another can start. After all of them, it makes a cycle."""
        onward = [self.reach.below[agent] | self.reach.bit(agent) for agent in agents]
        common = functools.reduce(operator.and_, onward, -1)
        return [mask & ~common for mask in onward]

    def _path_through(self, agents: Sequence[int], count: int) -> Cost:
        """The shortest critical path if `count` of the agents run one after another."""
        if len(agents) < 2:
            return 0
        cheapest = sorted(self.costs[agent] for agent in agents)[:count]
        return min(self.heads[a] for a in agents) + sum(cheapest) + min(self.rests[a] for a in agents)

    def chain(self, unordered: Sequence[int]) -> _Demand:
        """Events that must all be ordered with each other. Each link of the chain needs its own new ordering."""
        agents = [event % self.events.stride for event in unordered]
        tails = functools.reduce(operator.or_, self._tails(agents), 0)
        return _Demand(max(len(agents) - 1, 0), tails, self._path_through(agents, len(agents)))

    def _one_last(self, values: dict[int, Hashable]) -> Iterator[_Demand]:
        """The writers that can come last must agree, so each of the others needs a path to one of them."""
        latest = list(self.races.reach.latest(self.races.reach.mask(values)))
        agents = [event % self.events.stride for event in latest]
        writers = [(values[event], tails) for event, tails in zip(latest, self._tails(agents), strict=True)]
        needed, covered = _all_but_agreeing(writers)
        yield _Demand(needed, covered, self._path_through(agents, 2) if needed else 0)
        parts = (part for size in range(2, len(writers)) for part in itertools.combinations(writers, size))
        yield from (_Demand(*_all_but_agreeing(part), 0) for part in itertools.islice(parts, self.most_parts))


def _all_but_agreeing(writers: Iterable[tuple[Hashable, int]]) -> tuple[int, int]:
    """Given each writer's value and tails, how many orderings leave one value last, and their tails."""
    groups: dict[int, set[Hashable]] = {}
    covered = 0
    for value, tails in writers:
        written = {value}
        for other in [other for other in groups if other & tails] if tails & covered else ():
            tails, written = tails | other, written | groups.pop(other)
        groups[tails], covered = written, covered | tails
    agreeing = Counter(next(iter(written)) for written in groups.values() if len(written) == 1)
    return len(groups) - max(agreeing.values(), default=0), covered
