"""Reducers that give the same result in any order, so that their writers can stay parallel.

This module imports nothing else from the package. Dicts come out in key order, so even their text is the same.
"""

from collections.abc import Callable
from typing import Any, TypeVar

T = TypeVar("T")
Sortable = TypeVar("Sortable", bound=Any)


def sorted_union(held: list[Sortable], update: list[Sortable]) -> list[Sortable]:
    """Each item once, sorted."""
    return sorted(set(held) | set(update))


def sorted_concat(held: list[Sortable], update: list[Sortable]) -> list[Sortable]:
    """Every item, repeats included, sorted."""
    return sorted(held + update)


def count_per_key(held: dict[Sortable, int], update: dict[Sortable, int]) -> dict[Sortable, int]:
    """The sum of the counts under each key."""
    return {key: held.get(key, 0) + update.get(key, 0) for key in sorted(held.keys() | update.keys())}


def max_per_key(held: dict[Sortable, Any], update: dict[Sortable, Any]) -> dict[Sortable, Any]:
    """The greatest value under each key."""
    keys = sorted(held.keys() | update.keys())
    return {key: max(side[key] for side in (held, update) if key in side) for key in keys}


def exact_sum(held: tuple[float, ...], update: float | tuple[float, ...]) -> tuple[float, ...]:
    """The amounts themselves, sorted. `math.fsum` of them is their total, rounded once."""
    return tuple(sorted(held + (update if isinstance(update, tuple) else (update,))))


def best_by(rank: Callable[[T], Any]) -> Callable[[T | None, T | None], T | None]:
    """A reducer that keeps the value of greatest rank. Different values must not tie, so rank by every field."""

    def best(held: T | None, update: T | None) -> T | None:
        if held is None or update is None:
            return update if held is None else held
        return max(held, update, key=rank)

    return best


def merge_by_key(key: Callable[[T], Any], rank: Callable[[T], Any]) -> Callable[[list[T], list[T]], list[T]]:
    """A reducer that keeps, for each key, the item of greatest rank, in key order. Different items must not tie."""

    def merge(held: list[T], update: list[T]) -> list[T]:
        best: dict[Any, T] = {}
        for item in held + update:
            if key(item) not in best or rank(item) > rank(best[key(item)]):
                best[key(item)] = item
        return [best[name] for name in sorted(best)]

    return merge
