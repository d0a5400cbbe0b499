"""Merges with one seeded fault each. None of them is a join."""

from dataclasses import dataclass
from typing import NamedTuple

Counts = dict[str, int]


def counter_that_adds(ours: Counts, theirs: Counts) -> Counts:
    """A state that arrives twice is counted twice."""
    return ours | {replica: ours.get(replica, 0) + count for replica, count in theirs.items()}


def counter_that_overwrites(ours: Counts, theirs: Counts) -> Counts:
    """An old state that arrives late turns the count back."""
    return ours | theirs


def vector_that_forgets_new_replicas(ours: Counts, theirs: Counts) -> Counts:
    return {replica: max(seen, theirs.get(replica, seen)) for replica, seen in ours.items()}


def clock_that_ticks_on_merge(ours: int, theirs: int) -> int:
    return max(ours, theirs) + 1


class Stamped(NamedTuple):
    time: int
    replica: str
    value: str


def textbook_register(ours: Stamped, theirs: Stamped) -> Stamped:
    """It is a join only if no two writes share a stamp."""
    return theirs if (theirs.time, theirs.replica) > (ours.time, ours.replica) else ours


def register_with_no_tie_break(ours: Stamped, theirs: Stamped) -> Stamped:
    return theirs if theirs.time >= ours.time else ours


@dataclass
class TwoPhase:
    added: set[str]
    removed: set[str]


def set_that_drops_tombstones(ours: TwoPhase, theirs: TwoPhase) -> TwoPhase:
    """A late add brings a removed item back."""
    return TwoPhase((ours.added | theirs.added) - ours.removed - theirs.removed, set())


def set_that_toggles(ours: set[str], theirs: set[str]) -> set[str]:
    return ours ^ theirs


def log_that_appends(ours: list[str], theirs: list[str]) -> list[str]:
    return ours + [entry for entry in theirs if entry not in ours]


def register_that_averages(ours: int, theirs: int) -> int:
    return (ours + theirs) // 2
