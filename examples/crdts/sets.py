"""State-based sets and graphs. Each public function is the merge of one CRDT."""

from dataclasses import dataclass
from typing import NamedTuple


class Dot(NamedTuple):
    """One event: its replica, and its number there."""

    replica: str
    number: int


def _latest(ours: dict[str, int], theirs: dict[str, int]) -> dict[str, int]:
    return ours | {item: max(time, ours.get(item, time)) for item, time in theirs.items()}


def grow_only_set(ours: set[str], theirs: set[str]) -> set[str]:
    return ours | theirs


def shrink_only_set(ours: set[str], theirs: set[str]) -> set[str]:
    return ours & theirs


@dataclass
class TwoPhase:
    added: set[str]
    removed: set[str]


def two_phase_set(ours: TwoPhase, theirs: TwoPhase) -> TwoPhase:
    """What was removed never comes back."""
    return TwoPhase(ours.added | theirs.added, ours.removed | theirs.removed)


@dataclass
class Timed:
    added: dict[str, int]
    removed: dict[str, int]


def last_writer_wins_set(ours: Timed, theirs: Timed) -> Timed:
    """An item is in the set if its last add is later than its last removal."""
    return Timed(_latest(ours.added, theirs.added), _latest(ours.removed, theirs.removed))


def causal_length_set(ours: dict[str, int], theirs: dict[str, int]) -> dict[str, int]:
    """Each add and removal lengthens the item's history by one. An odd length means that it is in the set."""
    return _latest(ours, theirs)


@dataclass
class Tagged:
    added: set[tuple[str, Dot]]
    tombstones: set[Dot]


def observed_remove_set(ours: Tagged, theirs: Tagged) -> Tagged:
    """A removal buries only the adds that it has seen."""
    return Tagged(ours.added | theirs.added, ours.tombstones | theirs.tombstones)


@dataclass
class Dotted:
    """`seen` is the causal context: every dot that the replica has heard of."""

    live: set[Dot]
    seen: set[Dot]


def enable_wins_flag(ours: Dotted, theirs: Dotted) -> Dotted:
    """It is on while any dot is live. A dot that one side has seen and dropped is dead."""
    dead = (ours.seen - ours.live) | (theirs.seen - theirs.live)
    return Dotted((ours.live | theirs.live) - dead, ours.seen | theirs.seen)


@dataclass
class Causal:
    live: set[tuple[str, Dot]]
    seen: set[tuple[str, Dot]]


def add_wins_set(ours: Causal, theirs: Causal) -> Causal:
    """The observed-remove set with a causal context in place of tombstones."""
    dead = (ours.seen - ours.live) | (theirs.seen - theirs.live)
    return Causal((ours.live | theirs.live) - dead, ours.seen | theirs.seen)


@dataclass
class RemoveWins:
    adds: Tagged
    removals: Tagged


def remove_wins_set(ours: RemoveWins, theirs: RemoveWins) -> RemoveWins:
    """An item is in the set if it has a live add and no live removal."""
    return RemoveWins(observed_remove_set(ours.adds, theirs.adds), observed_remove_set(ours.removals, theirs.removals))


def bloom_filter(ours: int, theirs: int) -> int:
    return ours | theirs


@dataclass
class Digraph:
    vertices: set[str]
    edges: set[tuple[str, str]]


def grow_only_graph(ours: Digraph, theirs: Digraph) -> Digraph:
    return Digraph(ours.vertices | theirs.vertices, ours.edges | theirs.edges)


@dataclass
class TwoPhaseGraph:
    added: Digraph
    removed: Digraph


def two_phase_graph(ours: TwoPhaseGraph, theirs: TwoPhaseGraph) -> TwoPhaseGraph:
    return TwoPhaseGraph(grow_only_graph(ours.added, theirs.added), grow_only_graph(ours.removed, theirs.removed))


class Insertion(NamedTuple):
    dot: Dot
    after: Dot
    character: str


@dataclass
class Text:
    insertions: set[Insertion]
    deleted: set[Dot]


def replicated_growable_array(ours: Text, theirs: Text) -> Text:
    """The text is read by walking the tree of insertions, newest first among siblings."""
    return Text(ours.insertions | theirs.insertions, ours.deleted | theirs.deleted)
