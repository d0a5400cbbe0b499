"""State-based counters and clocks. Each public function is the merge of one CRDT."""

from dataclasses import dataclass
from typing import NamedTuple

Counts = dict[str, int]


def _larger(ours: Counts, theirs: Counts) -> Counts:
    merged = dict(ours)
    for replica, count in theirs.items():
        merged[replica] = max(merged.get(replica, count), count)
    return merged


def grow_only_counter(ours: Counts, theirs: Counts) -> Counts:
    """Each replica counts its own increments, and the value is their sum."""
    return _larger(ours, theirs)


def grow_only_counter_as_list(ours: list[int], theirs: list[int]) -> list[int]:
    """The same, with replicas numbered from 0."""
    longer = ours if len(ours) >= len(theirs) else theirs
    return [max(ours[n], theirs[n]) if n < len(ours) and n < len(theirs) else longer[n] for n in range(len(longer))]


@dataclass
class UpDown:
    up: Counts
    down: Counts


def positive_negative_counter(ours: UpDown, theirs: UpDown) -> UpDown:
    return UpDown(_larger(ours.up, theirs.up), _larger(ours.down, theirs.down))


@dataclass
class Escrow:
    """`given[a, b]` counts the rights to decrement that `a` has handed to `b`."""

    given: dict[tuple[str, str], int]
    used: Counts


def bounded_counter(ours: Escrow, theirs: Escrow) -> Escrow:
    given = dict(ours.given)
    for pair, rights in theirs.given.items():
        given[pair] = max(given.get(pair, rights), rights)
    return Escrow(given, _larger(ours.used, theirs.used))


class Entry(NamedTuple):
    decrements: int
    value: int


def lexicographic_counter(ours: dict[str, Entry], theirs: dict[str, Entry]) -> dict[str, Entry]:
    """A decrement starts a new version of the replica's entry."""
    return ours | {replica: max(entry, ours.get(replica, entry)) for replica, entry in theirs.items()}


@dataclass
class Epoch:
    number: int
    counts: Counts


def resettable_counter(ours: Epoch, theirs: Epoch) -> Epoch:
    """A reset starts a new epoch, which outranks all counts of the old one."""
    if ours.number != theirs.number:
        return ours if ours.number > theirs.number else theirs
    return Epoch(ours.number, _larger(ours.counts, theirs.counts))


def version_vector(ours: Counts, theirs: Counts) -> Counts:
    return {replica: max(ours.get(replica, seen), seen) for replica, seen in (ours | theirs).items()}


def matrix_clock(ours: dict[str, Counts], theirs: dict[str, Counts]) -> dict[str, Counts]:
    """What each replica knows of every other's clock."""
    return {replica: _larger(ours.get(replica, {}), theirs.get(replica, {})) for replica in ours.keys() | theirs.keys()}


def lamport_clock(ours: int, theirs: int) -> int:
    return max(ours, theirs)


class Hybrid(NamedTuple):
    wall: int
    logical: int


def hybrid_logical_clock(ours: Hybrid, theirs: Hybrid) -> Hybrid:
    return max(ours, theirs)


def hyperloglog(ours: tuple[int, int, int, int], theirs: tuple[int, int, int, int]) -> tuple[int, ...]:
    """Each register has the longest run of zeros that was seen in its bucket's hashes."""
    return tuple(max(one, other) for one, other in zip(ours, theirs, strict=True))
