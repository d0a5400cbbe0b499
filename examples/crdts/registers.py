"""State-based registers, flags and maps. Each public function is the merge of one CRDT."""

from dataclasses import dataclass
from typing import NamedTuple


def max_register(ours: int | None, theirs: int | None) -> int | None:
    if ours is None or theirs is None:
        return theirs if ours is None else ours
    return max(ours, theirs)


def min_register(ours: float, theirs: float) -> float:
    return min(ours, theirs)


def grow_only_flag(ours: bool, theirs: bool) -> bool:
    return ours or theirs


class Stamped(NamedTuple):
    time: int
    replica: str
    value: str


def last_writer_wins_register(ours: Stamped, theirs: Stamped) -> Stamped:
    """The value breaks a tie, so this needs no assumption that stamps are unique."""
    return max(ours, theirs)


def first_writer_wins_register(ours: Stamped, theirs: Stamped) -> Stamped:
    return min(ours, theirs)


@dataclass
class Versions:
    """A write supersedes every value that its writer has seen."""

    written: set[Stamped]
    superseded: set[Stamped]


def multi_value_register(ours: Versions, theirs: Versions) -> Versions:
    return Versions(ours.written | theirs.written, ours.superseded | theirs.superseded)


class Interval(NamedTuple):
    low: int
    high: int


def range_register(ours: Interval, theirs: Interval) -> Interval:
    return Interval(min(ours.low, theirs.low), max(ours.high, theirs.high))


def last_writer_wins_map(ours: dict[str, Stamped], theirs: dict[str, Stamped]) -> dict[str, Stamped]:
    merged = dict(ours)
    for key, entry in theirs.items():
        merged[key] = last_writer_wins_register(merged[key], entry) if key in merged else entry
    return merged


def grow_only_multimap(ours: dict[str, set[str]], theirs: dict[str, set[str]]) -> dict[str, set[str]]:
    return {key: ours.get(key, set()) | theirs.get(key, set()) for key in ours.keys() | theirs.keys()}


@dataclass(frozen=True)
class Node:
    entry: Stamped
    children: dict[str, "Node"]


def grow_only_tree(ours: Node, theirs: Node) -> Node:
    """A tree of last-writer-wins registers, of any depth."""
    children = dict(ours.children)
    for name, child in theirs.children.items():
        children[name] = grow_only_tree(children[name], child) if name in children else child
    return Node(max(ours.entry, theirs.entry), children)
