"""Reducers over lists, tuples and sets."""

import bisect
import heapq
import itertools
from collections import deque
from functools import reduce
from typing import Any


def chain_steps(old: list[str], new: list[str]) -> list[str]:
    return list(itertools.chain.from_iterable([old, new]))


def ordered_unique(old: list[str], new: list[str]) -> list[str]:
    return list(dict.fromkeys([*old, *new]))


def five_best(old: list[int], new: list[int]) -> list[int]:
    return heapq.nlargest(5, old + new)


def cheapest(old: list[int], new: list[int]) -> list[int]:
    prices = [*old, *new]
    prices.sort()
    if len(prices) > 3:
        prices = prices[:3]
    return prices


def insert_sorted(old: list[int], new: list[int]) -> list[int]:
    result = sorted(old)
    for item in new:
        bisect.insort(result, item)
    return result


def _keep_last(n: int):
    def reducer(old: list[str], new: list[str]) -> list[str]:
        return list(deque(old + new, maxlen=n))

    return reducer


last_three = _keep_last(3)


def visit(old: set[str], new: set[str]) -> set[str]:
    old |= new
    return old


def fold_ids(old: frozenset[int], new: frozenset[int]) -> frozenset[int]:
    return reduce(lambda seen, item: seen | {item}, new, old)


def normalised_tags(old: list[str], new: list[str]) -> list[str]:
    return sorted({tag for tag in itertools.chain(old, new) if tag})


def add_anything(old: list[Any], new: Any) -> list[Any]:
    match new:
        case None:
            return old
        case list():
            return old + new
        case _:
            return [*old, new]


def unique_urls(old: tuple[str, ...], new: tuple[str, ...]) -> tuple[str, ...]:
    return old + tuple(url for url in new if url not in old)


def drop_done(old: list[str], new: list[str]) -> list[str]:
    return list(filter(lambda task: task not in new, old))
