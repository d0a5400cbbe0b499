"""Forty order-independent reducers: f(f(s, a), b) == f(f(s, b), a)."""

import heapq
import math
import operator
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from enum import Enum, Flag, IntEnum, auto
from functools import reduce
from itertools import chain, zip_longest
from typing import Dict, List, Literal, NamedTuple, Optional, Set, TypedDict, Union

from pydantic import BaseModel

# ---------------------------------------------------------------------------
# LangGraph state channels
# ---------------------------------------------------------------------------


def add_retries(current: Optional[int], new: Optional[int]) -> int:
    return (current or 0) + (new or 0)


def needs_human_review(left: bool, right: bool) -> bool:
    return left or right


def keep_best_score(existing: float | None, new: float | None) -> float | None:
    if existing is None:
        return new
    if new is None:
        return existing
    return new if new > existing else existing


def longest_answer(current: str, candidate: str) -> str:
    candidate = candidate.strip()
    if not candidate:
        return current
    return max(current, candidate, key=lambda text: (len(text), text))


def merge_sources(left: Optional[List[str]], right: Union[List[str], str, None]) -> List[str]:
    """Nodes may return one URL, several, or nothing."""
    if left is None:
        left = []
    if right is None:
        right = []
    elif isinstance(right, str):
        right = [right]
    return sorted(set(left + right))


def add_tags(tags: set[str], new_tags: list[str]) -> set[str]:
    cleaned = {t.strip().lower() for t in new_tags if t.strip()}
    return tags | cleaned


def complete_tasks(pending: list[str], finished: list[str]) -> list[str]:
    done = set(finished)
    return [task for task in pending if task not in done]


def merge_tool_counts(left: Dict[str, int], right: Dict[str, int]) -> Dict[str, int]:
    merged = left.copy()
    for tool, calls in right.items():
        merged[tool] = merged.get(tool, 0) + calls
    return merged


class TokenUsage(TypedDict, total=False):
    input_tokens: int
    output_tokens: int
    cached_tokens: int


def add_usage(left: Optional[TokenUsage], right: Optional[TokenUsage]) -> TokenUsage:
    left = left or {}
    right = right or {}
    return TokenUsage(
        input_tokens=left.get("input_tokens", 0) + right.get("input_tokens", 0),
        output_tokens=left.get("output_tokens", 0) + right.get("output_tokens", 0),
        cached_tokens=left.get("cached_tokens", 0) + right.get("cached_tokens", 0),
    )


Status = Literal["pending", "running", "done", "failed"]
_STATUS_ORDER = ["pending", "running", "done", "failed"]


def advance_status(old: Status, new: Status) -> Status:
    if _STATUS_ORDER.index(new) > _STATUS_ORDER.index(old):
        return new
    return old


class Message(BaseModel):
    id: str
    created_at: int
    role: Literal["user", "assistant", "tool"]
    content: str


def _message_key(m: Message):
    return (m.created_at, m.id, m.role, m.content)


def recent_messages(history: list[Message], incoming: list[Message]) -> list[Message]:
    """A sliding window over the conversation."""
    return sorted([*history, *incoming], key=_message_key)[-6:]


class SearchHit(TypedDict):
    url: str
    title: str
    score: float


def dedupe_hits(existing: list[SearchHit], new: list[SearchHit]) -> list[SearchHit]:
    by_url: dict[str, SearchHit] = {}
    for hit in existing + new:
        seen = by_url.get(hit["url"])
        if seen is None or (hit["score"], hit["title"]) > (seen["score"], seen["title"]):
            by_url[hit["url"]] = hit
    return sorted(by_url.values(), key=lambda h: (-h["score"], h["url"]))


def top_candidates(
    beam: list[tuple[float, str]], proposals: list[tuple[float, str]]
) -> list[tuple[float, str]]:
    return heapq.nlargest(3, chain(beam, proposals))


def merge_errors_by_node(
    left: dict[str, list[str]], right: dict[str, list[str]]
) -> dict[str, list[str]]:
    grouped = defaultdict(list)
    for source in (left, right):
        for node, errors in source.items():
            grouped[node].extend(errors)
    return {node: sorted(errors) for node, errors in grouped.items()}


class Severity(IntEnum):
    INFO = 0
    WARNING = 1
    ERROR = 2
    CRITICAL = 3


class Review(BaseModel):
    approved: bool = True
    severity: Severity = Severity.INFO
    reviewers: Set[str] = set()
    deadline: Optional[float] = None


def combine_reviews(a: Review, b: Review) -> Review:
    deadlines = [d for d in (a.deadline, b.deadline) if d is not None]
    return a.model_copy(
        update={
            "approved": a.approved and b.approved,
            "severity": max(a.severity, b.severity),
            "reviewers": a.reviewers.union(b.reviewers),
            "deadline": min(deadlines, default=None),
        }
    )


@dataclass(frozen=True)
class Budget:
    owner: str
    remaining_cents: int
    calls: int = 0


def charge_budget(budget: Budget, cost_cents: int) -> Budget:
    if cost_cents <= 0:
        return budget
    return replace(
        budget,
        remaining_cents=max(0, budget.remaining_cents - cost_cents),
        calls=budget.calls + 1,
    )


class Ballot(BaseModel):
    choice: Optional[str]
    weight: int = 1


def tally_votes(tally: dict[str, int], ballots: list[Ballot]) -> dict[str, int]:
    counts = Counter(tally)
    for ballot in ballots:
        if ballot.choice is None:
            continue
        counts[ballot.choice] += ballot.weight
    return dict(counts)


def narrow_allowed_tools(
    current: Optional[frozenset[str]], update: Optional[frozenset[str]]
) -> Optional[frozenset[str]]:
    """None means unrestricted."""
    match (current, update):
        case (None, _):
            return update
        case (_, None):
            return current
        case _:
            return current & update


class PlanStep(TypedDict):
    id: int
    description: str
    done: bool


def mark_steps_done(plan: list[PlanStep], step_ids: set[int]) -> list[PlanStep]:
    return [{**step, "done": True} if step["id"] in step_ids else step for step in plan]


def _deep_add(a, b):
    if not isinstance(a, dict):
        return a + b
    out = dict(a)
    for key, value in b.items():
        out[key] = _deep_add(out[key], value) if key in out else value
    return out


def merge_metrics(
    left: dict[str, dict[str, dict[str, int]]], right: dict[str, dict[str, dict[str, int]]]
) -> dict[str, dict[str, dict[str, int]]]:
    """agent -> model -> metric -> count"""
    return _deep_add(left, right)


# ---------------------------------------------------------------------------
# CRDTs and other commutative aggregates
# ---------------------------------------------------------------------------


def _pointwise_max(x, y):
    return {r: max(x.get(r, 0), y.get(r, 0)) for r in x.keys() | y.keys()}


@dataclass
class PNCounter:
    p: dict[str, int] = field(default_factory=dict)
    n: dict[str, int] = field(default_factory=dict)


def pn_counter_merge(x: PNCounter, y: PNCounter) -> PNCounter:
    return PNCounter(_pointwise_max(x.p, y.p), _pointwise_max(x.n, y.n))


def vector_clock_join(local: list[int], remote: list[int]) -> list[int]:
    return [max(i, j) for i, j in zip_longest(local, remote, fillvalue=0)]


class Stamped(NamedTuple):
    timestamp: float
    replica: str
    value: str


def lww_register_merge(x: Stamped, y: Stamped) -> Stamped:
    return y if x < y else x


@dataclass(frozen=True)
class Cell:
    clock: int
    value: Optional[str]  # None is a tombstone


def _beats(a: Cell, b: Cell) -> bool:
    if a.clock != b.clock:
        return a.clock > b.clock
    if a.value is None or b.value is None:
        return a.value is None
    return a.value > b.value


def lww_map_merge(mine: dict[str, Cell], theirs: dict[str, Cell]) -> dict[str, Cell]:
    winners = {k: c for k, c in theirs.items() if k not in mine or _beats(c, mine[k])}
    return mine | winners


class TwoPhaseSet:
    added: set[int]
    removed: set[int]

    def __init__(self, added: set[int], removed: set[int]):
        self.added = set(added)
        self.removed = set(removed)

    def __eq__(self, other):
        if not isinstance(other, TwoPhaseSet):
            return NotImplemented
        return self.added == other.added and self.removed == other.removed

    def __repr__(self):
        return f"TwoPhaseSet({self.added!r}, {self.removed!r})"

    def join(self, other: "TwoPhaseSet") -> "TwoPhaseSet":
        return TwoPhaseSet(self.added | other.added, self.removed | other.removed)


def two_phase_set_merge(s: TwoPhaseSet, t: TwoPhaseSet) -> TwoPhaseSet:
    return s.join(t)


Dot = tuple[str, int]


@dataclass
class ORSet:
    entries: dict[str, set[Dot]]
    tombstones: set[Dot]


def or_set_merge(a: ORSet, b: ORSet) -> ORSet:
    dead = a.tombstones | b.tombstones
    entries = {}
    for element in set(a.entries).union(b.entries):
        dots = a.entries.get(element, set()) | b.entries.get(element, set())
        if live := dots - dead:
            entries[element] = live
    return ORSet(entries=entries, tombstones=dead)


@dataclass(frozen=True)
class Version:
    value: str
    clock: tuple[int, int, int]


def _happened_before(u, v) -> bool:
    return u != v and all(i <= j for i, j in zip(u, v))


def mv_register_merge(a: frozenset[Version], b: frozenset[Version]) -> frozenset[Version]:
    """Keep the causally maximal siblings."""
    both = a | b
    return frozenset(
        v for v in both if not any(_happened_before(v.clock, w.clock) for w in both)
    )


class Flat(Enum):
    BOTTOM = "bottom"
    TOP = "top"


def constant_lattice_join(x: Union[Flat, int], y: Union[Flat, int]) -> Union[Flat, int]:
    if x is Flat.BOTTOM:
        return y
    if y is Flat.BOTTOM or x == y:
        return x
    return Flat.TOP


class Access(Flag):
    READ = auto()
    WRITE = auto()
    ADMIN = auto()


def grant_access(held: Access, grants: list[Access]) -> Access:
    return reduce(operator.or_, grants, held)


def hyperloglog_add(registers: tuple[int, ...], hashed: int) -> tuple[int, ...]:
    if not registers:
        return registers
    rest, bucket = divmod(hashed & 0xFFFFFFFF, len(registers))
    rank = 33 - rest.bit_length()
    out = list(registers)
    if rank > out[bucket]:
        out[bucket] = rank
    return tuple(out)


def _bloom_positions(item: str):
    for seed in (31, 131, 257):
        h = 0
        for ch in item:
            h = (h * seed + ord(ch)) % 1021
        yield h


def bloom_insert(bits: int, item: str) -> int:
    for position in _bloom_positions(item):
        bits |= 1 << position
    return bits


@dataclass
class Moments:
    count: int
    total: int
    total_sq: int
    extent: Optional[tuple[int, int]]


def observe_samples(m: Moments, samples: list[int]) -> Moments:
    if len(samples) == 0:
        return m
    lo, hi = min(samples), max(samples)
    if m.extent is not None:
        lo, hi = min(lo, m.extent[0]), max(hi, m.extent[1])
    return Moments(
        m.count + len(samples),
        m.total + sum(samples),
        m.total_sq + sum(x * x for x in samples),
        (lo, hi),
    )


def common_period(period: int, intervals: list[int]) -> int:
    return math.gcd(period, *intervals)


def union_ranges(
    have: list[tuple[int, int]], got: list[tuple[int, int]]
) -> list[tuple[int, int]]:
    """Coalesce half-open byte ranges."""
    out: list[tuple[int, int]] = []
    for start, end in sorted(have + got):
        if start >= end:
            continue
        if out and start <= out[-1][1]:
            out[-1] = (out[-1][0], max(out[-1][1], end))
        else:
            out.append((start, end))
    return out


def common_prefix(a: str, b: str) -> str:
    i = 0
    while i < len(a) and i < len(b) and a[i] == b[i]:
        i += 1
    return a[:i]


def polynomial_product(p: dict[int, int], q: dict[int, int]) -> dict[int, int]:
    """Sparse generating functions, exponent -> coefficient."""
    product: dict[int, int] = {}
    for i, a in p.items():
        for j, b in q.items():
            product.setdefault(i + j, 0)
            product[i + j] += a * b
    return {e: c for e, c in product.items() if c != 0}


class EpochCounter(BaseModel):
    epoch: int
    counts: dict[str, int]


def resettable_counter_merge(x: EpochCounter, y: EpochCounter) -> EpochCounter:
    """Lexicographic product: a later epoch discards all earlier counts."""
    if x.epoch > y.epoch:
        return x
    elif x.epoch < y.epoch:
        return y
    counts = dict(x.counts)
    for replica, n in y.counts.items():
        try:
            counts[replica] = max(counts[replica], n)
        except KeyError:
            counts[replica] = n
    return EpochCounter(epoch=x.epoch, counts=counts)


@dataclass
class Trie:
    terminal: bool = False
    children: dict[str, "Trie"] = field(default_factory=dict)


def trie_union(a: Trie, b: Trie) -> Trie:
    root = Trie()
    stack = [(root, a, b)]
    while stack:
        node, x, y = stack.pop()
        node.terminal = x.terminal or y.terminal
        node.children = {**x.children, **y.children}
        for edge in x.children.keys() & y.children.keys():
            child = node.children[edge] = Trie()
            stack.append((child, x.children[edge], y.children[edge]))
    return root


@dataclass(frozen=True)
class SumTree:
    weight: int
    left: Optional["SumTree"] = None
    right: Optional["SumTree"] = None


def _overlay(a, b, levels):
    if levels == 0 or (a is None and b is None):
        return None
    a = a or SumTree(0)
    b = b or SumTree(0)
    return SumTree(
        a.weight + b.weight,
        _overlay(a.left, b.left, levels - 1),
        _overlay(a.right, b.right, levels - 1),
    )


def dyadic_histogram_merge(a: Optional[SumTree], b: Optional[SumTree]) -> Optional[SumTree]:
    """Add two range histograms, keeping 32 levels of resolution."""
    return _overlay(a, b, 32)


def merge_partitions(
    a: set[frozenset[str]], b: set[frozenset[str]]
) -> set[frozenset[str]]:
    """Join of equivalence relations: overlapping groups fuse."""
    groups: list[frozenset[str]] = []
    for block in filter(None, a | b):
        touching = [g for g in groups if not g.isdisjoint(block)]
        groups = [g for g in groups if g.isdisjoint(block)]
        groups.append(block.union(*touching))
    return set(groups)
