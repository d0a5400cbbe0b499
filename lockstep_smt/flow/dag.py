"""Directed graphs on the integers 0..n-1, given as lists of predecessors. Sets of nodes are bit masks."""

import heapq
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

Adjacency = Sequence[Sequence[int]]


def transpose(edges: Adjacency) -> list[list[int]]:
    flipped: list[list[int]] = [[] for _ in edges]
    for node, others in enumerate(edges):
        for other in others:
            flipped[other].append(node)
    return flipped


def topological(preds: Adjacency, succs: Adjacency, priority: Callable[[int], Any] = int) -> list[int]:
    """The order that always takes the ready node of least priority. It leaves out whatever a cycle blocks."""
    waiting = [len(others) for others in preds]
    ready = [(priority(node), node) for node, count in enumerate(waiting) if not count]
    heapq.heapify(ready)
    order = []
    while ready:
        node = heapq.heappop(ready)[1]
        order.append(node)
        for other in succs[node]:
            waiting[other] -= 1
            if not waiting[other]:
                heapq.heappush(ready, (priority(other), other))
    return order


def postorder(edges: Adjacency, start: Iterable[int]) -> list[int]:
    """The nodes that a depth-first walk from these reaches, in the order in which it leaves them."""
    order, seen, path = [], set[int](), [(-1, iter(start))]
    while path:
        if (node := next((each for each in path[-1][1] if each not in seen), None)) is None:
            order.append(path.pop()[0])
        else:
            seen.add(node)
            path.append((node, iter(edges[node])))
    return order[:-1]


def closure(edges: Adjacency, start: Iterable[int]) -> set[int]:
    """The start nodes and all that the edges lead to."""
    reached = set(start)
    stack = list(reached)
    while stack:
        for other in edges[stack.pop()]:
            if other not in reached:
                reached.add(other)
                stack.append(other)
    return reached


_DIGIT_VALUES = bytes.maketrans(b"01", b"\0\1")


def bits(mask: int) -> Iterator[int]:
    """The positions of the set bits, lowest first."""
    digits = bin(mask)[:1:-1]
    if len(digits) < 24 * mask.bit_count():
        return itertools.compress(itertools.count(), digits.encode().translate(_DIGIT_VALUES))
    return _sparse_bits(digits)


def _sparse_bits(digits: str) -> Iterator[int]:
    position = digits.find("1")
    while position >= 0:
        yield position
        position = digits.find("1", position + 1)


def mask_of(positions: Iterable[int]) -> int:
    mask = 0
    for position in positions:
        mask |= 1 << position
    return mask


class Reach:
    """The strict ancestors and descendants of each node, among the `marked` ones, which get bits in order."""

    def __init__(self, preds: Adjacency, succs: Adjacency, order: Sequence[int], marked: Iterable[int]) -> None:
        wanted = set(marked)
        self.nodes = [node for node in order if node in wanted]
        self.position = {node: position for position, node in enumerate(self.nodes)}
        self.above = self._spread(preds, order)
        self.below = self._spread(succs, order[::-1])

    def _spread(self, edges: Adjacency, order: Sequence[int]) -> list[int]:
        masks = [0] * len(edges)
        position = self.position
        if position:
            for node in order:
                mask = 0
                for other in edges[node]:
                    mask |= masks[other] | (1 << position[other]) if other in position else masks[other]
                masks[node] = mask
        return masks

    def bit(self, node: int) -> int:
        return 1 << self.position[node]

    def mask(self, nodes: Iterable[int]) -> int:
        return mask_of(map(self.position.__getitem__, nodes))

    def members(self, mask: int) -> list[int]:
        return [self.nodes[position] for position in bits(mask)]

    def precedes(self, first: int, second: int) -> bool:
        return bool(self.above[second] >> self.position[first] & 1)

    def ordered_with(self, node: int) -> int:
        return self.above[node] | self.below[node] | self.bit(node)

    def latest(self, mask: int) -> Iterator[int]:
        """The members that precede no other member."""
        while mask:
            node = self.nodes[mask.bit_length() - 1]
            yield node
            mask &= ~(self.above[node] | self.bit(node))
