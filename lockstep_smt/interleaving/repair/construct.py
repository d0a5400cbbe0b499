"""Build a fix quickly, with no claim that it is the smallest."""

import itertools
from collections.abc import Callable, Iterator

from lockstep_smt.algebra.commutation import has_closed_form
from lockstep_smt.flow import dag
from lockstep_smt.flow.order import Order
from lockstep_smt.interleaving.decide.verdict import Divergence, find_divergence
from lockstep_smt.interleaving.encode.events import Drift, Events
from lockstep_smt.interleaving.encode.races import Races
from lockstep_smt.smt.solver import Allowance
from lockstep_smt.support.errors import Undecided

Edge = tuple[int, int]
_TRIAL_LIMIT = 2_000_000
# Each trial analyses the whole graph, so larger graphs get fewer. Loops, and reducers with no closed form, cost more.
_STEPS_FOR_TRIALS, _STEPS_FOR_HARD_TRIALS = 6_000, 1_000


def order_every_race(order: Order, divergence: Divergence, cautious: bool) -> list[Edge]:
    """Order racing agents by their earliest start, which keeps the critical path short, until the graph is proved.

    If `cautious`, races after any restart of a loop are ordered without asking whether they matter, which spares Z3.
    """
    edges: dict[Edge, None] = {}
    iterations = divergence.races.events.iterations
    drift: Drift | None = None
    while True:
        current = order.with_orderings(edges)
        current.sequence = sorted(current.sequence, key=current.start_times().__getitem__)
        if found := [edge for edge in _next_edges(Races(Events(current, iterations, drift))) if edge not in edges]:
            edges.update(dict.fromkeys(found))
            continue
        if cautious and drift is None and order.control.loops:
            drift = {}
            continue
        try:
            left = find_divergence(current)
        except Undecided:
            # A race can block the proof without showing a difference, so order those of any restart from any state.
            if drift is not None or not order.control.loops:
                raise
            drift = {}
            continue
        if left is None:
            return _without_implied(order, list(edges))
        iterations, drift = left.races.events.iterations, None


def _next_edges(races: Races) -> Iterator[Edge]:
    """A star for a plain channel, a chain for any other, and each reader between its neighbouring writers."""
    events, reach = races.events, races.reach
    for name, group in dict.fromkeys((name, group) for (name, _), group in races.contests.items()):
        to_last = events.graph.channels[name].is_plain
        for event in reach.members(group):
            if later := races.clashing[name][event] & group & -reach.bit(event):
                other = reach.nodes[(later if to_last else later & -later).bit_length() - 1]
                yield event % events.stride, other % events.stride
    for (_, reader), writers in races.exposed.items():
        if earlier := writers & (reach.bit(reader) - 1):
            yield reach.nodes[earlier.bit_length() - 1] % events.stride, reader % events.stride
        if later := writers & ~earlier:
            yield reader % events.stride, reach.nodes[(later & -later).bit_length() - 1] % events.stride


def _without_implied(order: Order, edges: list[Edge]) -> list[Edge]:
    fixed = order.with_orderings(edges)
    reach = dag.Reach(fixed.preds, fixed.succs, fixed.sequence, (first for first, _ in edges))
    indirect: dict[int, int] = {}
    for _, second in edges:
        if second not in indirect:
            indirect[second] = 0
            for pred in fixed.preds[second]:
                indirect[second] |= reach.above[pred]
    return [(first, second) for first, second in edges if not indirect[second] & reach.bit(first)]


def slimmed(
    order: Order, edges: list[Edge], floor: int, acceptable: Callable[[Order], bool], allowance: Allowance
) -> Iterator[list[Edge]]:
    """Ever smaller proved fixes: replace two orderings by one that implies both, and drop those not needed."""
    graph = order.graph
    closed = all(has_closed_form(graph.channels[w.channel], [w]) for agent in graph.agents for w in agent.writes)
    steps = _STEPS_FOR_TRIALS if closed and not order.control.loops else _STEPS_FOR_HARD_TRIALS
    trials = iter(range(steps // len(order.preds)))

    def works(candidate: list[Edge]) -> bool:
        allowance.require()
        fixed = order.with_orderings(candidate)
        try:
            return fixed.acyclic and acceptable(fixed) and find_divergence(fixed, limit=_TRIAL_LIMIT) is None
        except Undecided:
            return False

    for edge, _ in zip(list(edges), trials, strict=False):
        if len(edges) > floor and works(fewer := [other for other in edges if other != edge]):
            yield (edges := fewer)
    while len(edges) > floor:
        merged = next((c for c, _ in zip(_mergers(order, edges), trials, strict=False) if works(c)), None)
        if merged is None:
            return
        yield (edges := merged)


def _mergers(order: Order, edges: list[Edge]) -> Iterator[list[Edge]]:
    fixed = order.with_orderings(edges)
    # Reachability is taken without the fix, or an ordering could seem implied by a path that runs through itself.
    reach = dag.Reach(order.preds, order.succs, fixed.sequence, range(order.size))
    for one, other in itertools.combinations(edges, 2):
        tails = (reach.below[one[0]] | reach.bit(one[0])) & (reach.below[other[0]] | reach.bit(other[0]))
        heads = (reach.above[one[1]] | reach.bit(one[1])) & (reach.above[other[1]] | reach.bit(other[1]))
        if tails and heads:
            tail, head = reach.nodes[(tails & -tails).bit_length() - 1], reach.nodes[heads.bit_length() - 1]
            if tail != head and not reach.precedes(head, tail):
                yield [*(edge for edge in edges if edge not in (one, other)), (tail, head)]
