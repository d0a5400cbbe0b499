"""Shrink a fix by local search on reachability alone, which is far cheaper than a proof for each step."""

import operator
import random
from collections import deque
from collections.abc import Iterator, Sequence

from lockstep_smt.flow import dag
from lockstep_smt.flow.guards import ALWAYS
from lockstep_smt.flow.order import Order
from lockstep_smt.interleaving.encode.races import Races
from lockstep_smt.interleaving.repair.construct import Edge

# A step takes time in proportion to the graph, so a fixed number of them keeps the search linear.
_STEPS_PER_ORDERING, _MOST_STEPS = 150, 5_000
_PASSES, _MOST_SHORTENINGS = 3, 300
_MOST_WAYS = 8
# An ordering that meets more needs than this is seldom replaceable, and a long chain meets a quadratic number.
_MOST_UNMET = 40
# Masks of nodes. An ordering from any of the first to any of the second would do.
_Way = tuple[int, int]


class Needs:
    """What is enough to remove the races: each agent ordered with its `rivals`, and one last in each of `finals`."""

    def __init__(self, order: Order, analyses: Sequence[Races]) -> None:
        self.rivals: dict[int, int] = {}
        self.finals: list[tuple[list[int], int]] = []
        for races in analyses:
            events, reach = races.events, races.reach
            for name, group, at_end in dict.fromkeys((n, g, o == events.end) for (n, o), g in races.contests.items()):
                members = reach.members(group)
                certain = not order.control.loops and all(events.guard[event] == ALWAYS for event in members)
                if certain and at_end and events.graph.channels[name].is_plain:
                    self.finals.append((members, dag.mask_of(members)))
                else:
                    for event in members:
                        self._separate(races, event, races.clashing[name][event] & group)
            for (_, reader), writers in races.exposed.items():
                self._separate(races, reader, writers)

    def _separate(self, races: Races, event: int, others: int) -> None:
        stride = races.events.stride
        rivals = dag.mask_of(other % stride for other in races.reach.members(others))
        self.rivals[event % stride] = self.rivals.get(event % stride, 0) | rivals


def shrunk(order: Order, needs: Needs, edges: Sequence[Edge], floor: int) -> list[Edge]:
    """Take out each ordering in turn. If it is missed, put in any one that does as well, which may free another."""
    chance, closure, pending = random.Random(0), _Closure(order, edges), list(edges)
    kept: list[Edge] = []
    for _ in range(min(_STEPS_PER_ORDERING * len(edges), _MOST_STEPS)):
        if len(pending) + len(kept) <= floor:
            break
        if not pending:
            pending, kept = kept, []
            chance.shuffle(pending)
        closure.remove(edge := pending.pop())
        if (ways := closure.ways_to_meet(needs)) is not None:
            closure.add(edge := closure.widest(ways, chance) or edge)
            kept.append(edge)
    return pending + kept


def shortened(order: Order, needs: Needs, edges: Sequence[Edge]) -> list[Edge]:
    """Move each ordering to where the longest path through it is shortest. Shrinking pays that no heed."""
    closure, placed = _Closure(order, edges), deque(edges)
    for _ in range(min(_PASSES * len(edges), _MOST_SHORTENINGS)):
        closure.remove(edge := placed.popleft())
        choices = [edge]
        if ways := closure.ways_to_meet(needs):
            rest = order.with_orderings(placed)
            done, left = ([*map(operator.add, rest.start_times(end), order.costs)] for end in (False, True))
            for tails, heads in ways:
                choices.append((min(dag.bits(tails), key=done.__getitem__), min(dag.bits(heads), key=left.__getitem__)))
            edge = min((done[u] + left[v], (u, v)) for u, v in choices if not closure.down[v] >> u & 1)[1]
        closure.add(edge)
        placed.append(edge)
    return list(placed)


class _Closure:
    """`up` and `down` have each node's ancestors and descendants, itself included, as orderings come and go."""

    def __init__(self, order: Order, edges: Sequence[Edge]) -> None:
        fixed = order.with_orderings(edges)
        self.agents = (1 << order.size) - 1
        self.preds, self.succs = [list(nodes) for nodes in fixed.preds], fixed.succs
        self.up, self.down = [0] * len(self.preds), [0] * len(self.preds)
        _recompute(self.up, self.preds, fixed.sequence)
        _recompute(self.down, self.succs, fixed.sequence[::-1])

    def add(self, edge: Edge) -> None:
        tail, head = edge
        self.preds[head].append(tail)
        self.succs[tail].append(head)
        up, down = self.up, self.down
        earlier, later = up[tail], down[head]
        gaining = earlier & ~up[head]
        for node in dag.bits(later & ~down[tail]):
            up[node] |= earlier
        for node in dag.bits(gaining):
            down[node] |= later

    def remove(self, edge: Edge) -> None:
        tail, head = edge
        self.preds[head].remove(tail)
        self.succs[tail].remove(head)
        up, down = self.up, self.down
        # Whatever still follows the tail, or still precedes the head, loses nothing.
        later, earlier = down[head], up[tail]
        for other in self.succs[tail]:
            later &= ~down[other]
        for other in self.preds[head]:
            earlier &= ~up[other]
        # A node has more ancestors than any of its ancestors has, so these orders are topological.
        _recompute(up, self.preds, sorted(dag.bits(later), key=lambda node: up[node].bit_count()))
        _recompute(down, self.succs, sorted(dag.bits(earlier), key=lambda node: down[node].bit_count()))

    def _unmet(self, needs: Needs) -> Iterator[list[int]]:
        """Groups of agents, of which one must come to follow the others."""
        up, down = self.up, self.down
        for agent, rivals in needs.rivals.items():
            if unordered := rivals & ~(up[agent] | down[agent]):
                yield from ([agent, rival] for rival in dag.bits(unordered))
        for writers, mask in needs.finals:
            if len(latest := [writer for writer in writers if down[writer] & mask == 1 << writer]) > 1:
                yield latest

    def ways_to_meet(self, needs: Needs) -> list[_Way] | None:
        """How one more ordering could meet every need. None if they are met already."""
        ways = None
        for count, group in enumerate(self._unmet(needs)):
            if count == _MOST_UNMET:
                return []
            options = []
            for last in group[:_MOST_WAYS]:
                tails = self.agents & ~self.down[last]
                for other in group:
                    tails &= -1 if other == last else self.down[other]
                options.append((tails, self.up[last] & self.agents))
            both = ((t & tails, h & heads) for t, h in ways or [(-1, -1)] for tails, heads in options)
            if not (ways := [way for way in both if all(way)][:_MOST_WAYS]):
                break
        return ways

    def widest(self, ways: Sequence[_Way], chance: random.Random) -> Edge | None:
        """A random ordering that starts as late and ends as early as it can, so that it implies the most."""
        if not ways:
            return None
        tails, heads = chance.choice(ways)
        head = chance.choice([node for node in dag.bits(heads) if self.up[node] & heads == 1 << node])
        if not tails & ~self.down[head]:
            # Every tail would close a cycle, but with a later head some may not.
            head = chance.choice(list(dag.bits(heads)))
        if not (tails := tails & ~self.down[head]):
            return None
        tail = chance.choice([node for node in dag.bits(tails) if self.down[node] & tails == 1 << node])
        heads &= self.up[head] & ~self.up[tail]
        return tail, chance.choice([node for node in dag.bits(heads) if self.up[node] & heads == 1 << node])


def _recompute(masks: list[int], edges: dag.Adjacency, nodes: Sequence[int]) -> None:
    for node in nodes:
        mask = 1 << node
        for other in edges[node]:
            mask |= masks[other]
        masks[node] = mask
