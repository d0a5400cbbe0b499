"""Find the best fix by exhaustive search.

A divergence survives unless an added ordering forbids one of its moves. So a fix has to hit every divergence found
so far, and only candidates that do are run.
"""

from collections.abc import Iterator
from functools import cache, cached_property
from itertools import count, product
from math import inf
from typing import NamedTuple

from tests.oracle.interleaving import Search
from tests.oracle.orders import Order, converse, critical_path, extended, finish_times, members, precedes


class Best(NamedTuple):
    size: int
    critical_path: float


class Fixes:
    """Sets of edges and of divergences are bit masks. The edge from `u` to `v` is number `v * n + u`."""

    def __init__(self, search: Search) -> None:
        self.search = search
        self.system = search.system
        size, order = self.system.size, self.system.order
        self._edges = {
            second * size + first: (first, second)
            for first, second in product(range(size), repeat=2)
            if first != second and not precedes(order, first, second) and not precedes(order, second, first)
        }
        self._forbidders: list[int] = []
        self._forbids = dict.fromkeys(self._edges, 0)
        self.confluent = cache(self.confluent)

    def confluent(self, order: Order) -> bool:
        size = self.system.size
        edges = sum(earlier << agent * size for agent, earlier in enumerate(order))
        if not all(edges & forbidders for forbidders in self._forbidders):
            return False
        if (trail := self.search.divergence(order)) is None:
            return True
        forbidders = 0
        for agent, done in trail:
            forbidders |= (self.system.everyone & ~done) << agent * size
        for edge in self._edges:
            self._forbids[edge] |= (forbidders >> edge & 1) << len(self._forbidders)
        self._forbidders.append(forbidders)
        return False

    @cached_property
    def fewest(self) -> Best:
        """The fewest orderings, then the shortest critical path."""
        return next(Best(size, path) for size in count() if (path := self._shortest(size, inf)) < inf)

    @cached_property
    def fastest(self) -> Best:
        """The shortest critical path, then the fewest orderings."""
        path = self._least_latency()
        if path == self.fewest.critical_path:
            return self.fewest
        return next(Best(size, path) for size in count(self.fewest.size + 1) if self._shortest(size, path) < inf)

    def _shortest(self, size: int, limit: float) -> float:
        """The shortest critical path, up to `limit`, of a fix with at most `size` orderings."""
        best = inf

        def grow(order: Order, chosen: list[int], allowed: list[int]) -> None:
            nonlocal best
            if best < inf or limit < inf:
                path = critical_path(order, self.system.costs)
                if path >= best or path > limit:
                    return
            if not self._surviving(chosen) and self.confluent(order):
                best = critical_path(order, self.system.costs)
                return
            if len(chosen) == size:
                return
            surviving = self._surviving(chosen)
            if len(chosen) == size - 1:
                allowed = [edge for edge in allowed if not surviving & ~self._forbids[edge]]
            allowed = [edge for edge in allowed if not precedes(order, *reversed(self._edges[edge]))]
            oldest = surviving & -surviving
            for edge in [edge for edge in allowed if self._forbids[edge] & oldest]:
                # Later branches leave this edge out, since every fix that has it is found in this one.
                allowed.remove(edge)
                grow(extended(order, [self._edges[edge]]), [*chosen, edge], allowed)

        grow(self.system.order, [], list(self._edges))
        return best

    def _surviving(self, chosen: list[int]) -> int:
        surviving = (1 << len(self._forbidders)) - 1
        for edge in chosen:
            surviving &= ~self._forbids[edge]
        return surviving

    def _least_latency(self) -> float:
        """Try every timetable, with all the orderings that it has room for: more orderings never add a divergence."""
        system, best = self.system, self.fewest.critical_path
        tails = finish_times(converse(system.order), system.costs)

        def plan(now: float, finished: int, running: dict[int, float], order: dict[int, int]) -> None:
            nonlocal best
            waiting = [agent for agent in range(system.size) if agent not in order]
            if not waiting:
                whole = tuple(order[agent] for agent in range(system.size))
                if self.confluent(whole):
                    best = min(best, critical_path(whole, system.costs))
                return
            if now + max(tails[agent] for agent in waiting) >= best:
                return
            ready = sum(1 << agent for agent in waiting if not system.order[agent] & ~finished)
            for starting in map(members, _subsets(ready)):
                if ends := running | {agent: now + system.costs[agent] for agent in starting}:
                    then = min(ends.values())
                    ended = sum(1 << agent for agent, end in ends.items() if end == then)
                    rest = {agent: end for agent, end in ends.items() if end > then}
                    plan(then, finished | ended, rest, order | dict.fromkeys(starting, finished))

        plan(0, 0, {}, {})
        return best


def _subsets(mask: int) -> Iterator[int]:
    subset = mask
    while subset:
        yield subset
        subset = (subset - 1) & mask
    yield 0
