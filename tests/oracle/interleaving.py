"""Decide confluence by running every route and schedule on concrete values.

Swaps of neighbouring steps lead from any schedule to any other, so if two differ, then so do two that are one swap
apart. The search therefore runs every prefix, every swap, and then every suffix on both states at once. An agent
meets both of its inputs at the same moment, so opaque functions need no table: equal inputs share one free choice of
output, and unequal ones get a choice each.
"""

import random
from collections.abc import Hashable, Iterator
from functools import cache
from itertools import combinations, product

from tests.oracle.channels import OPAQUE
from tests.oracle.orders import Order, cyclic, members
from tests.oracle.system import Place, State, System

ROUNDS = 3
ROUTES_DIFFER = None

Values = tuple[Hashable, ...]
# The agents that moved, each with the agents that had had their turn in that round.
Trail = list[tuple[int, int]]
# Two runs at the same place, or ROUTES_DIFFER.
Pair = tuple[Place, State, State] | None


def verdict(spec: dict, rounds: int = ROUNDS) -> str:
    system = System(spec)
    if cyclic(system.order):
        return "deadlock"
    return "confluent" if Search(system, rounds).divergence(system.order) is None else "divergent"


class Search:
    """Looks for a divergence of one system, under any order that extends its own."""

    def __init__(self, system: System, rounds: int = ROUNDS) -> None:
        self.system = system
        self.rounds = rounds
        self._outputs = cache(self._outputs)
        self._written = cache(system.written)

    def divergence(self, order: Order) -> Trail | None:
        """The moves of two runs that differ, skipped agents included."""
        turn = cache(lambda place: next_turn(self.system, order, place))
        visited: set[Pair] = set()

        def explore(pair: Pair, swapped: bool) -> Trail | None:
            if pair is ROUTES_DIFFER:
                return []
            place, left, right = pair
            if (swapped and left == right) or pair in visited:
                return None
            visited.add(pair)
            place, ready, skipped = turn(place)
            if not ready:
                return skipped if left != right else None
            if place.round > self.rounds:
                return None
            for a, b in () if swapped else combinations(ready, 2):
                for following in self._swaps(place, left, a, b):
                    if (trail := explore(following, True)) is not None:
                        return [*skipped, (a, place.done), (b, place.done), *trail]
            for agent in ready:
                for following in self._steps(place, left, right, agent):
                    if (trail := explore(following, swapped)) is not None:
                        return [*skipped, (agent, place.done), *trail]
            return None

        return explore((self.system.start, self.system.initial, self.system.initial), False)

    def _outputs(self, agent: int, round_: int, position: int, side: int) -> list[Values]:
        serial, tick = (2 * (round_ * self.system.size + number) + side for number in (agent, position))
        return list(product(*_choices(self.system, agent, serial, tick)))

    def _steps(self, place: Place, left: State, right: State, agent: int) -> Iterator[Pair]:
        system, position = self.system, place.done.bit_count()
        same = system.seen(agent, left) == system.seen(agent, right)
        if not same and len(system.exits[agent]) > 1:
            yield ROUTES_DIFFER
        for ours in self._outputs(agent, place.round, position, 0):
            for theirs in [ours] if same else self._outputs(agent, place.round, position, 1):
                states = self._written(agent, left, ours), self._written(agent, right, theirs)
                for route in system.exits[agent]:
                    yield system.after(place, agent, route), *states

    def _swaps(self, place: Place, state: State, a: int, b: int) -> Iterator[Pair]:
        """Run `a b` on the left and `b a` on the right."""
        system, position = self.system, place.done.bit_count()
        for a_left, b_left in product(
            self._outputs(a, place.round, position, 0), self._outputs(b, place.round, position + 1, 0)
        ):
            after_a = self._written(a, state, a_left)
            left = self._written(b, after_a, b_left)
            b_same = system.seen(b, state) == system.seen(b, after_a)
            for b_right in [b_left] if b_same else self._outputs(b, place.round, position, 1):
                after_b = self._written(b, state, b_right)
                a_same = system.seen(a, state) == system.seen(a, after_b)
                if (not a_same and len(system.exits[a]) > 1) or (not b_same and len(system.exits[b]) > 1):
                    yield ROUTES_DIFFER
                for a_right in [a_left] if a_same else self._outputs(a, place.round, position + 1, 1):
                    if (right := self._written(a, after_b, a_right)) != left:
                        for a_route, b_route in product(system.exits[a], system.exits[b]):
                            yield system.after(system.after(place, a, a_route), b, b_route), left, right


def _choices(system: System, agent: int, serial: int, tick: int) -> list[Values]:
    return [
        system.channels[channel].stand_ins(serial, tick) if value is OPAQUE else (value,)
        for channel, value in system.writes[agent].items()
    ]


def next_turn(system: System, order: Order, place: Place) -> tuple[Place, list[int], Trail]:
    """Pass skipped agents and the end of a round. Gives the new place, who may run there, and who was skipped."""
    skipped: Trail = []
    while place.due or place.again:
        if not place.due:
            place = Place(place.round + 1, 0, place.again, 0)
        ready = [agent for agent in members(system.everyone & ~place.done) if not order[agent] & ~place.done]
        idle = next((agent for agent in ready if not place.due >> agent & 1), None)
        if idle is None:
            return place, ready, skipped
        skipped.append((idle, place.done))
        place = place._replace(done=place.done | 1 << idle)
    return place, [], skipped


def outcomes(system: System, seed: int, rounds: int = ROUNDS) -> set[tuple[frozenset, State | None]]:
    """The routes and end state of every schedule, for one random choice of the opaque functions.

    This doesn't rest on the argument about swaps, so it checks `Search`. An unfinished run has no end state.
    """
    rng = random.Random(seed)
    serials = iter(range(10**9))

    @cache
    def behaviour(agent: int, _round: int, _seen: State) -> tuple[Values, str | None]:
        choices = _choices(system, agent, next(serials), rng.randrange(1000))
        return tuple(map(rng.choice, choices)), rng.choice(list(system.exits[agent]))

    found: set[tuple[frozenset, State | None]] = set()

    @cache
    def run(place: Place, state: State, routes: frozenset) -> None:
        place, ready, _ = next_turn(system, system.order, place)
        if not ready or place.round > rounds:
            found.add((routes, None if ready else state))
            return
        for agent in ready:
            values, route = behaviour(agent, place.round, system.seen(agent, state))
            taken = routes if route is None else routes | {(agent, place.round, route)}
            run(system.after(place, agent, route), system.written(agent, state, values), taken)

    run(system.start, system.initial, frozenset())
    return found


def reachable_states(spec: dict, samples: int = 8) -> int:
    """The most end states for one choice of the opaque functions: exact if there are none, else a lower bound."""
    system = System(spec)
    return max(len({state for _, state in outcomes(system, seed)} - {None}) for seed in range(samples))
