"""Partial orders on agents 0..n-1. An order holds, for each agent, the bit mask of all that come before it."""

from collections.abc import Iterable, Sequence
from functools import cache

Order = tuple[int, ...]
Edge = tuple[int, int]


@cache
def members(mask: int) -> tuple[int, ...]:
    return tuple(index for index in range(mask.bit_length()) if mask >> index & 1)


def mask_of(indices: Iterable[int]) -> int:
    return sum(1 << index for index in set(indices))


def precedes(order: Order, first: int, second: int) -> bool:
    return bool(order[second] >> first & 1)


def extended(order: Order, edges: Iterable[Edge]) -> Order:
    for first, second in edges:
        gained = order[first] | 1 << first
        order = tuple(
            earlier | gained if agent == second or earlier >> second & 1 else earlier
            for agent, earlier in enumerate(order)
        )
    return order


def cyclic(order: Order) -> bool:
    return any(precedes(order, agent, agent) for agent in range(len(order)))


def converse(order: Order) -> Order:
    agents = range(len(order))
    return tuple(mask_of(later for later in agents if precedes(order, agent, later)) for agent in agents)


def finish_times(order: Order, costs: Sequence[float]) -> list[float]:
    finish = [0.0] * len(order)
    # An agent's mask strictly contains those of its ancestors, so this is a topological order.
    for agent in sorted(range(len(order)), key=order.__getitem__):
        finish[agent] = costs[agent] + max([finish[earlier] for earlier in members(order[agent])], default=0)
    return finish


def critical_path(order: Order, costs: Sequence[float]) -> float:
    return max(finish_times(order, costs), default=0)
