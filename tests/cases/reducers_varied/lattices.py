"""Merges of state-based CRDTs, and other commutative aggregates."""

from __future__ import annotations

import enum
import functools
import logging
import math
from collections import Counter
from dataclasses import dataclass, field, fields
from datetime import date
from decimal import Decimal
from fractions import Fraction
from itertools import zip_longest
from typing import NamedTuple, Optional, Union

from pydantic import BaseModel, ConfigDict

log = logging.getLogger("crdt")

P = 2**61 - 1
N_REGISTERS = 8

Clock = dict[str, int]
CounterTree = dict[str, Union[int, "CounterTree"]]
Trie = dict[str, "Trie"]


class Perm(enum.Flag):
    READ = enum.auto()
    WRITE = enum.auto()
    ADMIN = enum.auto()


class Sign(enum.Enum):
    BOTTOM = "bottom"
    NEG = "-"
    ZERO = "0"
    POS = "+"
    TOP = "top"


class Dot(NamedTuple):
    replica: str
    counter: int


class Versioned(NamedTuple):
    version: int
    value: str


class Moments(NamedTuple):
    n: int
    total: Fraction
    squares: Fraction


@dataclass
class PNCounter:
    p: Clock
    n: Clock


@dataclass(frozen=True)
class TwoPhaseSet:
    added: frozenset[str]
    removed: frozenset[str]


@dataclass
class ORSet:
    entries: set[tuple[str, int]]
    tombstones: set[int]


@dataclass
class DotKernel:
    dots: set[Dot]
    context: set[Dot]


@dataclass(frozen=True)
class MVEntry:
    value: str
    clock: tuple[int, int, int]


@dataclass
class Watermarks:
    received: int
    applied: int
    flushed: int


@dataclass
class DateRange:
    first: date
    last: date


@dataclass
class Node:
    weight: int
    left: Optional[Node] = None
    right: Optional[Node] = None


@dataclass
class Rose:
    labels: frozenset[str]
    children: list[Rose] = field(default_factory=list)


class LWWRegister:
    __slots__ = ("timestamp", "node", "value")

    def __init__(self, timestamp: float, node: str, value: str) -> None:
        self.timestamp = timestamp
        self.node = node
        self.value = value

    def _key(self):
        return self.timestamp, self.node, self.value

    def __eq__(self, other: object) -> bool:
        return isinstance(other, LWWRegister) and self._key() == other._key()


class GSet:
    def __init__(self, items: set[int]) -> None:
        self.items = set(items)

    def __or__(self, other: GSet) -> GSet:
        return GSet(self.items | other.items)

    def __eq__(self, other: object) -> bool:
        return type(other) is GSet and self.items == other.items


class Member(BaseModel):
    model_config = ConfigDict(frozen=True)

    incarnation: int
    suspected: bool


class Epoch(BaseModel):
    epoch: int
    acks: set[str]


class LWWSet(BaseModel):
    adds: dict[str, int]
    removes: dict[str, int]


def _join(x: Clock, y: Clock) -> Clock:
    z = x.copy()
    for i, n in y.items():
        if i not in z or z[i] < n:
            z[i] = n
    return z


def _before(u: tuple[int, int, int], v: tuple[int, int, int]) -> bool:
    return u != v and all(i <= j for i, j in zip(u, v))


def _euclid(a: int, b: int) -> int:
    while b:
        a, b = b, a % b
    return abs(a)


def g_counter(x: Clock, y: Clock) -> Clock:
    return {i: max(x.get(i, 0), y.get(i, 0)) for i in {*x, *y}}


def pn_counter(x: PNCounter, y: PNCounter) -> PNCounter:
    return PNCounter(p=_join(x.p, y.p), n=_join(x.n, y.n))


def vector_clock(v: list[int], w: list[int]) -> list[int]:
    return [max(a, b) for a, b in zip_longest(v, w, fillvalue=0)]


def stable_frontier(v: list[int], w: list[int]) -> list[int]:
    return [a if a < b else b for a, b in zip(v, w)]


def add_histograms(h: list[int], g: list[int]) -> list[int]:
    out = [0] * max(len(h), len(g))
    for i in range(len(h)):
        out[i] += h[i]
    for i, count in enumerate(g):
        out[i] += count
    return out


def hyperloglog(m: dict[int, int], other: dict[int, int]) -> dict[int, int]:
    registers = {}
    for j in range(N_REGISTERS):
        registers[j] = max(m.get(j, 0), other.get(j, 0))
    return registers


def bounded_counter(r: dict[str, Clock], s: dict[str, Clock]) -> dict[str, Clock]:
    """r[i][j] is the number of rights that replica i transferred to j."""
    return {i: _join(r.get(i, {}), s.get(i, {})) for i in r.keys() | s.keys()}


def g_set(a: GSet, b: GSet) -> GSet:
    return a | b


def two_phase_set(s: TwoPhaseSet, t: TwoPhaseSet) -> TwoPhaseSet:
    return TwoPhaseSet(s.added | t.added, s.removed | t.removed)


def or_set(local: ORSet, remote: ORSet) -> ORSet:
    dead = local.tombstones | remote.tombstones
    live = {(e, tag) for e, tag in local.entries | remote.entries if tag not in dead}
    return ORSet(live, dead)


def dot_kernel(a: DotKernel, b: DotKernel) -> DotKernel:
    """Causal join of dot sets. A replica has always seen its own dots."""
    seen_a, seen_b = a.context | a.dots, b.context | b.dots
    dots = (a.dots & b.dots) | (a.dots - seen_b) | (b.dots - seen_a)
    return DotKernel(dots, seen_a | seen_b)


def lww_register(mine: LWWRegister, theirs: LWWRegister) -> LWWRegister:
    if theirs._key() > mine._key():
        log.debug("accepting write from %s", theirs.node)
        return theirs
    return mine


def lww_map(local: dict[str, Versioned], remote: dict[str, Versioned]) -> dict[str, Versioned]:
    merged = dict(local)
    for key, entry in remote.items():
        try:
            merged[key] = max(merged[key], entry)
        except KeyError:
            merged[key] = entry
    return merged


def lww_element_set(a: LWWSet, b: LWWSet) -> LWWSet:
    x, y = a.model_dump(), b.model_dump()
    return LWWSet.model_validate({side: _join(x[side], y[side]) for side in ("adds", "removes")})


def mv_register(a: frozenset[MVEntry], b: frozenset[MVEntry]) -> frozenset[MVEntry]:
    both = a | b
    return frozenset(e for e in both if not any(_before(e.clock, o.clock) for o in both))


def newest_siblings(a: set[Versioned], b: set[Versioned]) -> set[Versioned]:
    pool = a.union(b)
    if not pool:
        return set()
    newest = max(v.version for v in pool)
    return {v for v in pool if v.version == newest}


def swim_membership(view: dict[str, Member], gossip: dict[str, Member]) -> dict[str, Member]:
    out = dict(view)
    for name, new in gossip.items():
        old = out.get(name)
        if old is None or new.incarnation > old.incarnation:
            out[name] = new
        elif new.incarnation == old.incarnation and new.suspected:
            out[name] = old.model_copy(update={"suspected": True})
    return out


def epoch_acks(a: Epoch, b: Epoch) -> Epoch:
    if a.epoch != b.epoch:
        return a if a.epoch > b.epoch else b
    return a.model_copy(update={"acks": a.acks | b.acks})


def watermarks(a: Watermarks, b: Watermarks) -> Watermarks:
    return Watermarks(**{f.name: max(getattr(a, f.name), getattr(b, f.name)) for f in fields(a)})


def grow_graph(adj: dict[int, frozenset[int]], edges: list[tuple[int, int]]) -> dict[int, frozenset[int]]:
    g = dict(adj)
    for u, v in edges:
        g[u] = g.get(u, frozenset()) | {v}
        g.setdefault(v, frozenset())
    return g


def multiset_union(a: Counter[str], b: Counter[str]) -> Counter[str]:
    return a | b


def common_stride(stride: int, offsets: list[int]) -> int:
    return functools.reduce(math.gcd, offsets, stride)


def hyperperiod(a: int, b: int) -> int:
    return math.lcm(a, b)


def divisibility_meet(a: Optional[int], b: int) -> int:
    return _euclid(a or 0, b)


def multiset_hash(digest: int, element: int) -> int:
    return digest * pow(element, 3, P) % P


def power_sums(sums: tuple[int, int, int], x: int) -> tuple[int, int, int]:
    s1, s2, s3 = sums
    return s1 + x, s2 + x**2, s3 + x**3


def exact_moments(m: Moments, sample: float) -> Moments:
    x = Fraction(sample)
    return Moments(m.n + 1, m.total + x, m.squares + x**2)


def noisy_or(p: Fraction, q: Fraction) -> Fraction:
    return 1 - (1 - p) * (1 - q)


def lowest_ask(best: Optional[Decimal], ask: Decimal) -> Optional[Decimal]:
    quotes = [q for q in (best, ask) if q is not None and not q.is_nan()]
    return min(quotes) if quotes else None


def bloom_insert(bits: int, key: int) -> int:
    for multiplier in (31, 37, 41):
        bits |= 1 << (key * multiplier % 64)
    return bits


def grant(held: Perm, update: Perm) -> Perm:
    merged = held | update
    if Perm.ADMIN in merged:
        merged |= Perm.READ | Perm.WRITE
    return merged


def sign_join(a: Sign, b: Sign) -> Sign:
    if a is Sign.BOTTOM:
        return b
    if b is Sign.BOTTOM or a is b:
        return a
    return Sign.TOP


def date_hull(span: Optional[DateRange], day: date) -> DateRange:
    if span is None:
        return DateRange(day, day)
    return DateRange(first=min(span.first, day), last=max(span.last, day))


def common_prefix(a: str, b: str) -> str:
    i = 0
    while i < len(a) and i < len(b) and a[i] == b[i]:
        i += 1
    return a[:i]


def k_minimum_values(a: tuple[int, ...], b: tuple[int, ...]) -> tuple[int, ...]:
    return tuple(sorted(set(a + b))[:4])


def leaderboard(board: dict[str, int], scores: dict[str, int]) -> dict[str, int]:
    best = _join(board, scores)
    return dict(sorted(best.items(), key=lambda kv: (-kv[1], kv[0]))[:3])


def overlay_trees(s: Optional[Node], t: Optional[Node]) -> Optional[Node]:
    if s is None:
        return t
    if t is None:
        return s
    return Node(s.weight + t.weight, overlay_trees(s.left, t.left), overlay_trees(s.right, t.right))


def zip_roses(s: Rose, t: Rose) -> Rose:
    shared = [zip_roses(x, y) for x, y in zip(s.children, t.children)]
    n = len(shared)
    return Rose(s.labels | t.labels, shared + s.children[n:] + t.children[n:])


def trie_union(a: Trie, b: Trie) -> Trie:
    return {k: trie_union(a.get(k, {}), b.get(k, {})) for k in a.keys() | b.keys()}


def deep_add(a: CounterTree, b: CounterTree) -> CounterTree:
    """Leaves add up; where the shapes disagree, the subtree beats the leaf."""
    out = dict(a)
    for key, new in b.items():
        old = out.get(key, 0)
        if isinstance(old, dict) and isinstance(new, dict):
            out[key] = deep_add(old, new)
        elif isinstance(new, dict):
            out[key] = new
        elif not isinstance(old, dict):
            out[key] = old + new
    return out
