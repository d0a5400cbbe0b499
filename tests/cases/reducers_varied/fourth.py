"""State reducers and state-based merges."""
from __future__ import annotations

import copy
import heapq
import operator
from collections import Counter, defaultdict
from dataclasses import dataclass, replace
from enum import Enum, IntEnum
from functools import reduce
from itertools import chain, zip_longest
from typing import Dict, Final, List, Literal, NamedTuple, Optional, Set, Tuple, TypedDict, Union

from pydantic import BaseModel


# Graph state channels

def add_unique_urls(old_urls: list[str], new_urls: list[str]) -> list[str]:
    result = []
    for url in old_urls:
        if url not in result:
            result.append(url)
    for url in new_urls:
        if url not in result:
            result.append(url)
    result.sort()
    return result


class Usage(TypedDict):
    input_tokens: int
    output_tokens: int
    total_tokens: int


def add_usage(left: Optional[Usage], right: Optional[Usage]) -> Optional[Usage]:
    """Accumulate token usage across branches."""
    if left is None:
        return right
    if right is None:
        return left
    return Usage(
        input_tokens=left["input_tokens"] + right["input_tokens"],
        output_tokens=left["output_tokens"] + right["output_tokens"],
        total_tokens=left["total_tokens"] + right["total_tokens"],
    )


def mergeToolCallCounts(existingCounts: Dict[str, int], incomingCounts: Dict[str, int]) -> Dict[str, int]:
    mergedCounts: Dict[str, int] = dict(existingCounts)
    for toolName in incomingCounts.keys():
        if toolName in mergedCounts:
            previousValue: int = mergedCounts[toolName]
            mergedCounts[toolName] = previousValue + incomingCounts[toolName]
        else:
            mergedCounts[toolName] = incomingCounts[toolName]
    return mergedCounts


Status = Literal["pending", "running", "done", "failed"]
_STATUS_RANK: Final = {"pending": 0, "running": 1, "done": 2, "failed": 3}


def advance_status(current: Status, update: Status) -> Status:
    return update if _STATUS_RANK[update] > _STATUS_RANK[current] else current


TOP_K = 3


def top_scores(scores: list[float], batch: list[float]) -> list[float]:
    # best k, descending
    pooled = scores + batch
    pooled = sorted(pooled, reverse=True)
    return pooled[:TOP_K]


def collect_errors(existing: Optional[Set[str]], incoming: Union[str, List[str], None]) -> Set[str]:
    """Collect error codes.

    Args:
        existing: Codes recorded so far, if any.
        incoming: One code, several codes, or nothing.
    """
    collected: Set[str] = set() if existing is None else set(existing)
    if incoming is None:
        return collected
    if isinstance(incoming, str):
        incoming = [incoming]
    if not isinstance(incoming, list):
        raise TypeError("incoming must be a string or a list")
    for code in incoming:
        if code:
            collected.add(code)
    return collected


class Answer(BaseModel):
    text: str
    confidence: float


def keep_best_answer(best: Answer | None, candidate: Answer | None) -> Answer | None:
    if not candidate:
        return best
    if not best:
        return candidate
    if candidate.confidence > best.confidence:
        return candidate
    if candidate.confidence == best.confidence and candidate.text < best.text:
        return candidate
    return best


def should_stop(a: bool, b: bool | None) -> bool:
    return a or bool(b)


def merge_citations(acc: dict[str, list[int]], found: dict[str, list[int]]) -> dict[str, list[int]]:
    pages = defaultdict(set)
    for source in (acc, found):
        for doc, numbers in source.items():
            pages[doc].update(numbers)
    return {
        doc: sorted(numbers)
        for doc, numbers in pages.items()
    }


@dataclass(frozen=True)
class Budget:
    remaining: int
    calls: int
    model: str


def charge_budget(budget: Budget, cost: int) -> Budget:
    if cost <= 0:
        return budget
    return replace(
        budget,
        remaining=max(0, budget.remaining - cost),
        calls=budget.calls + 1,
    )


def tally_votes(tally: dict[str, int], ballots: list[str]) -> dict[str, int]:
    c = Counter(tally)
    c.update(ballots)
    return dict(c)


class Risk(Enum):
    LOW = "low"
    MEDIUM = "medium"
    HIGH = "high"


def escalate_risk(seen: Risk, reported: Risk) -> Risk:
    match (seen, reported):
        case (Risk.HIGH, _) | (_, Risk.HIGH):
            return Risk.HIGH
        case (Risk.MEDIUM, _) | (_, Risk.MEDIUM):
            return Risk.MEDIUM
        case _:
            return Risk.LOW


class Doc(TypedDict):
    rev: int
    body: str


def upsert_docs(store: dict[str, Doc], changes: dict[str, Doc]) -> dict[str, Doc]:
    out = store.copy()
    for doc_id, doc in changes.items():
        if (prev := out.get(doc_id)) is not None:
            if (prev["rev"], prev["body"]) >= (doc["rev"], doc["body"]):
                continue  # stale
        out[doc_id] = doc
    return out


def narrow_permissions(allowed: frozenset[str] | None, limit: frozenset[str] | None) -> frozenset[str] | None:
    """None means unrestricted."""
    known = [p for p in (allowed, limit) if p is not None]
    return reduce(operator.and_, known) if known else None


def complete_tasks(todo: list[str], finished: set[str]) -> list[str]:
    still_open = []
    i = 0
    while i < len(todo):
        if todo[i] not in finished:
            still_open.append(todo[i])
        i = i + 1
    return still_open


class LatencyStats(NamedTuple):
    n: int
    total_ms: int
    lo: int
    hi: int


def observe_latency(stats: LatencyStats, ms: int) -> LatencyStats:
    n, total, lo, hi = stats
    n     += 1
    total += ms
    if ms < lo: lo = ms
    if ms > hi: hi = ms
    return LatencyStats(n, total, lo, hi)


def order_sections(sections: list[tuple[int, str]], written: list[tuple[int, str]]) -> list[tuple[int, str]]:
    return sorted([*sections, *written])


def longest_summary(x: str, y: str) -> str:
    return max(x, y, key=lambda s: (len(s), s))


class Review(BaseModel):
    approved: bool = True
    reviewers: set[str] = set()
    rounds: int = 0


def combine_reviews(state: Review, patch: Review) -> Review:
    return state.model_copy(
        update={
            "approved": state.approved and patch.approved,
            "reviewers": state.reviewers | patch.reviewers,
            "rounds": max(state.rounds, patch.rounds),
        }
    )


def merge_progress(board: dict[str, dict[str, int]], report: dict[str, dict[str, int]]) -> dict[str, dict[str, int]]:
    board = copy.deepcopy(board)
    for agent, steps in report.items():
        row = board.setdefault(agent, {})
        for step, pct in steps.items():
            try:
                row[step] = max(row[step], pct)
            except KeyError:
                row[step] = pct
    return board


# Replicated data types

def g_counter(X: dict[str, int], Y: dict[str, int]) -> dict[str, int]:
    # Z[i] = max(X[i], Y[i])
    return {i: max(X.get(i, 0), Y.get(i, 0)) for i in X.keys() | Y.keys()}


@dataclass
class PNCounter:
    p: Dict[str, int]
    n: Dict[str, int]


def _pointwise(a: Dict[str, int], b: Dict[str, int]) -> Dict[str, int]:
    out = dict(a)
    for k, v in b.items():
        if k not in out or out[k] < v:
            out[k] = v
    return out


def pn_counter_merge(local: PNCounter, remote: PNCounter) -> PNCounter:
    """Join increments and decrements separately."""
    increments = _pointwise(local.p, remote.p)
    decrements = _pointwise(local.n, remote.n)
    return PNCounter(p=increments, n=decrements)


def two_phase_set(S: tuple[set[int], set[int]], T: tuple[set[int], set[int]]) -> tuple[set[int], set[int]]:
    (A1, R1), (A2, R2) = S, T
    R = R1 | R2
    return (A1 | A2) - R, R


@dataclass(frozen=True)
class LwwRegister:
    timestamp: int
    nodeId: str
    value: str

    def compareTo(self, other: LwwRegister) -> int:
        if self.timestamp != other.timestamp:
            return self.timestamp - other.timestamp
        if self.nodeId != other.nodeId:
            return -1 if self.nodeId < other.nodeId else 1
        if self.value != other.value:
            return -1 if self.value < other.value else 1
        return 0


def mergeLwwRegister(thisRegister: LwwRegister, thatRegister: LwwRegister) -> LwwRegister:
    comparison: int = thisRegister.compareTo(thatRegister)
    if (comparison < 0):
        return thatRegister
    else:
        return thisRegister


def vector_clock(u: list[int], v: list[int]) -> list[int]:
    return [max(p, q) for p, q in zip_longest(u, v, fillvalue=0)]


class ORSet(TypedDict):
    entries: dict[str, set[int]]
    tombstones: set[int]


def or_set_merge(mine: ORSet, theirs: ORSet) -> ORSet:
    dead = mine["tombstones"].union(theirs["tombstones"])
    entries: dict[str, set[int]] = {}
    for element in set(mine["entries"]) | set(theirs["entries"]):
        tags = mine["entries"].get(element, set()) | theirs["entries"].get(element, set())
        live = tags - dead
        if live:
            entries[element] = live
    return {"entries": entries, "tombstones": dead}


class Version(NamedTuple):
    left: int
    right: int
    value: str


def mv_register(xs: frozenset[Version], ys: frozenset[Version]) -> frozenset[Version]:
    def _before(a: Version, b: Version) -> bool:
        return a.left <= b.left and a.right <= b.right and (a.left, a.right) != (b.left, b.right)

    pool = xs | ys
    return frozenset(
        v for v in pool
        if not any(_before(v, w) for w in pool)
    )


def hll_merge(regs: tuple[int, int, int, int], other: tuple[int, int, int, int]) -> tuple[int, int, int, int]:
    m = list(regs)
    for j in range(4):
        if other[j] > m[j]:
            m[j] = other[j]
    return (m[0], m[1], m[2], m[3])


def bloom_union(bits: int, rhs: int) -> int:
    bits |= rhs
    return bits


class Flag(NamedTuple):
    epoch: int
    enabled: bool


def enable_wins(a: Flag, b: Flag) -> Flag:
    if a.epoch > b.epoch:
        winner = a
    elif b.epoch > a.epoch:
        winner = b
    else:
        # concurrent: enable wins
        winner = Flag(a.epoch, a.enabled or b.enabled)
    return winner


class LWWElementSet(BaseModel):
    added: dict[str, float]
    removed: dict[str, float]


def lww_element_set(replica: LWWElementSet, payload: LWWElementSet) -> LWWElementSet:
    """Keep the latest add time and the latest remove time of each element."""
    merged = replica.model_copy(deep=True)
    for element, when in payload.added.items():
        merged.added[element] = max(when, merged.added.get(element, when))
    for element, when in payload.removed.items():
        merged.removed[element] = max(when, merged.removed.get(element, when))
    return merged


class Health(IntEnum):
    ALIVE = 0
    SUSPECT = 1
    DEAD = 2


@dataclass(frozen=True, order=True)
class Member:
    incarnation: int
    health: Health


def gossip_membership(view: dict[str, Member], rumours: dict[str, Member]) -> dict[str, Member]:
    fresher = {
        node: m
        for node, m in rumours.items()
        if node not in view or m > view[node]
    }
    return view | fresher


def causal_length_set(sigma: dict[int, int], delta: list[tuple[int, int]]) -> dict[int, int]:
    # odd length: present; even length: absent
    sigma_ = {**sigma}
    for e, ell in delta:
        if ell > sigma_.get(e, 0):
            sigma_[e] = ell
    return sigma_


@dataclass
class DotStore:
    dots: set[tuple[str, int]]
    context: set[tuple[str, int]]


def dot_set_join(x: DotStore, y: DotStore) -> DotStore:
    s, c = x.dots, x.context | x.dots
    s2, c2 = y.dots, y.context | y.dots
    # a dot survives unless one side saw it and dropped it
    common = s & s2
    only_x = s - c2
    only_y = s2 - c
    return DotStore(common | only_x | only_y, c | c2)


@dataclass
class Graph:
    vertices: Set[int]
    edges: Set[Tuple[int, int]]


def grow_only_graph(g: Graph, h: Graph) -> Graph:
    merged = Graph(set(), set())
    for part in [g, h]:
        merged.vertices.update(part.vertices)
        for src, dst in part.edges:
            merged.edges.add((src, dst))
            merged.vertices.add(src)
            merged.vertices.add(dst)
    return merged


def flat_lattice(lhs: int | Literal["top"] | None, rhs: int | Literal["top"] | None) -> int | Literal["top"] | None:
    """Write-once cell: None is bottom and disagreement is top."""
    if lhs is None:
        return rhs
    elif rhs is None:
        return lhs
    elif lhs == rhs:
        return lhs
    return "top"


def kmv_sketch(sketch: list[int], hashes: list[int]) -> list[int]:
    return heapq.nsmallest(4, set(chain(sketch, hashes)))


class EpochSet(TypedDict):
    epoch: int
    items: frozenset[str]


def resettable_set(cur: EpochSet, inc: EpochSet) -> EpochSet:
    top = max(cur["epoch"], inc["epoch"])
    items: frozenset[str] = frozenset()
    for side in filter(lambda r: r["epoch"] == top, (cur, inc)):
        items |= side["items"]
    return dict(epoch=top, items=items)


def bounded_counter_rights(
    ledger: Dict[Tuple[str, str], int],
    received: Optional[Dict[Tuple[str, str], int]],
) -> Dict[Tuple[str, str], int]:
    """Merge the matrix of rights transferred between replicas.

    :param ledger: the local matrix
    :param received: a remote matrix; negative entries are discarded
    """
    assert ledger is not None, "ledger is required"
    result = dict(ledger)
    for (giver, taker), amount in (received or {}).items():
        if amount < 0:
            continue
        known = result.get((giver, taker))
        if known is None or known < amount:
            result[giver, taker] = amount
    return result


@dataclass(frozen=True, slots=True)
class Atom:
    char: str
    deleted: bool


def sequence_merge(doc: dict[int, Atom], ops: dict[int, Atom]) -> dict[int, Atom]:
    shared = doc.keys() & ops.keys()
    merged = {**doc, **ops}
    for pos in shared:
        ours, theirs = doc[pos], ops[pos]
        merged[pos] = Atom(
            char=min(ours.char, theirs.char),
            deleted=any((ours.deleted, theirs.deleted)),
        )
    return merged
