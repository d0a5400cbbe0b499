"""State reducers for agent graphs and replicated data types."""

from __future__ import annotations

import heapq
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from datetime import datetime, timezone
from enum import Enum, Flag, IntEnum, auto
from itertools import chain, zip_longest
from typing import Literal, NamedTuple, Optional, TypedDict

from pydantic import BaseModel, Field

# Agent state channels


class TokenUsage(TypedDict):
    prompt_tokens: int
    completion_tokens: int
    total_tokens: int


def add_usage(current: Optional[TokenUsage], update: Optional[TokenUsage]) -> Optional[TokenUsage]:
    if current is None:
        return update
    if update is None:
        return current
    return {
        "prompt_tokens": current["prompt_tokens"] + update["prompt_tokens"],
        "completion_tokens": current["completion_tokens"] + update["completion_tokens"],
        "total_tokens": current["total_tokens"] + update["total_tokens"],
    }


class ModelSpend(BaseModel):
    calls: int = 0
    cost_micros: int = 0


def merge_spend(current: dict[str, ModelSpend], update: dict[str, ModelSpend]) -> dict[str, ModelSpend]:
    merged = dict(current)
    for model, spend in update.items():
        previous = merged.get(model, ModelSpend())
        merged[model] = ModelSpend(
            calls=previous.calls + spend.calls,
            cost_micros=previous.cost_micros + spend.cost_micros,
        )
    return merged


RunStatus = Literal["pending", "running", "done", "failed"]
_STATUS_ORDER = ["pending", "running", "done", "failed"]


def advance_status(current: RunStatus, update: RunStatus) -> RunStatus:
    return max(current, update, key=_STATUS_ORDER.index)


class Severity(IntEnum):
    INFO = 0
    WARNING = 1
    CRITICAL = 2


@dataclass(frozen=True)
class Finding:
    rule_id: str
    line: int
    severity: Severity


def worst_per_rule(current: dict[str, Severity], update: list[Finding]) -> dict[str, Severity]:
    result = current.copy()
    for finding in update:
        if finding.rule_id not in result or finding.severity > result[finding.rule_id]:
            result[finding.rule_id] = finding.severity
    return result


def merge_source_urls(current: list[str], update: list[str] | None) -> list[str]:
    """Keep source links unique and sorted."""
    return sorted(set(current) | set(update or []))


@dataclass
class Budget:
    remaining_tokens: int
    steps_taken: int = 0
    currency: str = "USD"


def charge_budget(current: Budget, tokens: int) -> Budget:
    if tokens <= 0:
        return current
    return replace(
        current,
        remaining_tokens=max(0, current.remaining_tokens - tokens),
        steps_taken=current.steps_taken + 1,
    )


class Ballot(TypedDict):
    agent: str
    choice: str


def record_vote(current: dict[str, set[str]], ballot: Ballot) -> dict[str, set[str]]:
    votes = {choice: set(agents) for choice, agents in current.items()}
    votes.setdefault(ballot["choice"], set()).add(ballot["agent"])
    return votes


class CacheEntry(NamedTuple):
    fetched_at: float
    body: str


def merge_cache(current: dict[str, CacheEntry], update: dict[str, CacheEntry]) -> dict[str, CacheEntry]:
    fresher = {k: v for k, v in update.items() if k not in current or v > current[k]}
    return {**current, **fresher}


class GuardrailFlags(TypedDict, total=False):
    pii_detected: bool
    needs_review: bool
    all_checks_passed: bool


def merge_guardrails(current: GuardrailFlags, update: GuardrailFlags) -> GuardrailFlags:
    return GuardrailFlags(
        pii_detected=current.get("pii_detected", False) or update.get("pii_detected", False),
        needs_review=current.get("needs_review", False) or update.get("needs_review", False),
        all_checks_passed=current.get("all_checks_passed", True) and update.get("all_checks_passed", True),
    )


def _as_aware(moment: datetime) -> datetime:
    return moment.replace(tzinfo=timezone.utc) if moment.tzinfo is None else moment


def last_activity(current: Optional[float], update: datetime) -> Optional[float]:
    seen = _as_aware(update).timestamp()
    return seen if current is None else max(current, seen)


def count_tool_calls(current: Counter[str], update: list[str]) -> Counter[str]:
    counts = current.copy()
    counts.update(update)
    return counts


class Hit(NamedTuple):
    doc_id: str
    score: float


TOP_K = 3


def keep_top_hits(current: list[Hit], update: list[Hit]) -> list[Hit]:
    ranked = sorted(current + update, key=lambda hit: (-hit.score, hit.doc_id))
    return ranked[:TOP_K]


class Draft(BaseModel):
    text: str
    score: float


def best_draft(current: Draft | None, update: Draft) -> Draft | None:
    if current is None or update.score > current.score:
        return update
    if update.score == current.score and update.text < current.text:
        return update
    return current


@dataclass
class LatencyStats:
    count: int = 0
    total_ms: int = 0
    fastest_ms: Optional[int] = None
    slowest_ms: int = 0


def observe_latency(stats: LatencyStats, elapsed_ms: int) -> LatencyStats:
    stats.count += 1
    stats.total_ms += elapsed_ms
    if stats.fastest_ms is None or elapsed_ms < stats.fastest_ms:
        stats.fastest_ms = elapsed_ms
    stats.slowest_ms = max(stats.slowest_ms, elapsed_ms)
    return stats


class Verdict(str, Enum):
    APPROVE = "approve"
    REVISE = "revise"
    REJECT = "reject"


def combine_verdicts(current: Verdict, update: Verdict) -> Verdict:
    match (current, update):
        case (Verdict.REJECT, _) | (_, Verdict.REJECT):
            return Verdict.REJECT
        case (Verdict.APPROVE, Verdict.APPROVE):
            return Verdict.APPROVE
        case _:
            return Verdict.REVISE


def restrict_tools(current: frozenset[str] | None, update: frozenset[str] | None) -> frozenset[str] | None:
    # None means unrestricted.
    if update is None:
        return current
    return update if current is None else current.intersection(update)


class Citation(BaseModel):
    pages: set[int] = Field(default_factory=set)
    relevance: float = 0.0
    verified: bool = False


def merge_citations(current: dict[str, Citation], update: dict[str, Citation]) -> dict[str, Citation]:
    out = dict(current)
    for url, new in update.items():
        if (old := out.get(url)) is None:
            out[url] = new
            continue
        out[url] = old.model_copy(
            update={
                "pages": old.pages | new.pages,
                "relevance": max(old.relevance, new.relevance),
                "verified": old.verified or new.verified,
            }
        )
    return out


def drop_finished(pending: list[str], finished: set[str]) -> list[str]:
    return [task for task in pending if task not in finished]


class StopReason(Flag):
    TIMEOUT = auto()
    BUDGET = auto()
    CANCELLED = auto()


def add_stop_reason(current: StopReason, update: Optional[StopReason]) -> StopReason:
    return current if update is None else current | update


class LogEvent(TypedDict):
    step: int
    agent: str
    message: str


def merge_timeline(current: list[LogEvent], update: list[LogEvent]) -> list[LogEvent]:
    events = [*current, *update]
    events.sort(key=lambda e: (e["step"], e["agent"], e["message"]))
    return events


# Replicated data types


def _pointwise_max(left: dict[str, int], right: dict[str, int]) -> dict[str, int]:
    return {node: max(left.get(node, 0), right.get(node, 0)) for node in left.keys() | right.keys()}


def merge_g_counter(local: list[int], remote: list[int]) -> list[int]:
    return [max(x, y) for x, y in zip_longest(local, remote, fillvalue=0)]


@dataclass
class PNCounter:
    increments: dict[str, int] = field(default_factory=dict)
    decrements: dict[str, int] = field(default_factory=dict)


def merge_pn_counter(local: PNCounter, remote: PNCounter) -> PNCounter:
    return PNCounter(
        _pointwise_max(local.increments, remote.increments),
        _pointwise_max(local.decrements, remote.decrements),
    )


def merge_vector_clock(local: dict[str, int], remote: dict[str, int]) -> dict[str, int]:
    clock: defaultdict[str, int] = defaultdict(int)
    for node, tick in chain(local.items(), remote.items()):
        clock[node] = max(clock[node], tick)
    return dict(clock)


class TwoPhaseSet(NamedTuple):
    added: frozenset[str]
    removed: frozenset[str]


def merge_two_phase_set(local: TwoPhaseSet, remote: TwoPhaseSet) -> TwoPhaseSet:
    return TwoPhaseSet(added=local.added | remote.added, removed=local.removed | remote.removed)


@dataclass(frozen=True, order=True)
class LWWRegister:
    timestamp: int
    replica: str
    value: str


def merge_lww_register(local: LWWRegister, remote: LWWRegister) -> LWWRegister:
    return remote if remote > local else local


class ORSet(TypedDict):
    entries: set[tuple[str, int]]
    tombstones: set[int]


def merge_or_set(local: ORSet, remote: ORSet) -> ORSet:
    tombstones = local["tombstones"] | remote["tombstones"]
    live = {(item, tag) for item, tag in local["entries"] | remote["entries"] if tag not in tombstones}
    return {"entries": live, "tombstones": tombstones}


@dataclass(frozen=True)
class Cell:
    timestamp: int
    value: Optional[str]


def _reconcile(a: Cell, b: Cell) -> Cell:
    if a.timestamp != b.timestamp:
        return a if a.timestamp > b.timestamp else b
    # Deletes win ties, then the greater value.
    if a.value is None:
        return a
    if b.value is None:
        return b
    return a if a.value >= b.value else b


def merge_row(local: dict[str, Cell], remote: dict[str, Cell]) -> dict[str, Cell]:
    row = local | remote
    for column in local.keys() & remote.keys():
        row[column] = _reconcile(local[column], remote[column])
    return row


class Sibling(NamedTuple):
    clock: tuple[int, int]
    value: str


def _dominates(a: Sibling, b: Sibling) -> bool:
    return a.clock != b.clock and all(x >= y for x, y in zip(a.clock, b.clock))


def merge_mv_register(local: set[Sibling], remote: set[Sibling]) -> set[Sibling]:
    siblings = local | remote
    return {s for s in siblings if not any(_dominates(other, s) for other in siblings)}


class Health(IntEnum):
    ALIVE = 0
    SUSPECT = 1
    DEAD = 2


class Member(BaseModel):
    incarnation: int
    health: Health


def merge_membership(view: dict[str, Member], gossip: dict[str, Member]) -> dict[str, Member]:
    merged = dict(view)
    for node, rumor in gossip.items():
        known = merged.get(node)
        if known is None or (rumor.incarnation, rumor.health) > (known.incarnation, known.health):
            merged[node] = rumor
    return merged


class BloomFilter(NamedTuple):
    bits: int
    insertions: int


def merge_bloom(local: BloomFilter, remote: BloomFilter) -> BloomFilter:
    return BloomFilter(local.bits | remote.bits, local.insertions + remote.insertions)


def update_hyperloglog(registers: list[int], observation: tuple[int, int]) -> list[int]:
    if not registers:
        return registers
    hashed, rank = observation
    bucket = hashed % len(registers)
    result = registers[:]
    result[bucket] = max(result[bucket], rank)
    return result


SKETCH_SIZE = 4


def merge_kmv_sketch(local: list[int], remote: list[int]) -> list[int]:
    return heapq.nsmallest(SKETCH_SIZE, {*local, *remote})


@dataclass(frozen=True)
class HybridTimestamp:
    wall: int
    logical: int


def merge_hybrid_clock(local: HybridTimestamp, remote: HybridTimestamp) -> HybridTimestamp:
    if local.wall == remote.wall:
        return HybridTimestamp(local.wall, max(local.logical, remote.logical))
    return max((local, remote), key=lambda t: t.wall)


class EpochSet(BaseModel):
    epoch: int = 0
    members: set[str] = Field(default_factory=set)


def merge_epoch_set(local: EpochSet, remote: EpochSet) -> EpochSet:
    if remote.epoch > local.epoch:
        return remote
    if remote.epoch < local.epoch:
        return local
    return EpochSet(epoch=local.epoch, members=local.members.union(remote.members))


def merge_causal_lengths(local: dict[str, int], remote: dict[str, int]) -> dict[str, int]:
    """An element is present when its causal length is odd."""
    for element, length in remote.items():
        local[element] = max(length, local.get(element, length))
    return local


class Lattice(Enum):
    BOTTOM = auto()
    TOP = auto()


def join_flat(local: int | Lattice, remote: int | Lattice) -> int | Lattice:
    match local, remote:
        case Lattice.BOTTOM, other:
            return other
        case other, Lattice.BOTTOM:
            return other
        case x, y if x == y:
            return x
    return Lattice.TOP


@dataclass
class CausalContext:
    contiguous: int
    cloud: set[int]


def merge_causal_context(local: CausalContext, remote: CausalContext) -> CausalContext:
    upto = max(local.contiguous, remote.contiguous)
    dots = local.cloud | remote.cloud
    while upto + 1 in dots:
        upto += 1
    return CausalContext(upto, {dot for dot in dots if dot > upto})


class EnableWinsFlag(TypedDict):
    active: set[int]
    seen: set[int]


def merge_enable_wins(local: EnableWinsFlag, remote: EnableWinsFlag) -> EnableWinsFlag:
    cancelled = (local["seen"] - local["active"]) | (remote["seen"] - remote["active"])
    active = local["active"] | remote["active"]
    return {"active": active - cancelled, "seen": local["seen"] | remote["seen"] | active}


def merge_graph(local: dict[str, set[str]], remote: dict[str, set[str]]) -> dict[str, set[str]]:
    return {v: local.get(v, set()) | remote.get(v, set()) for v in {*local, *remote}}


class AppendAck(NamedTuple):
    term: int
    follower: str
    match_index: int


@dataclass(frozen=True)
class Replication:
    term: int
    match_index: dict[str, int]


def record_append_ack(state: Replication, ack: AppendAck) -> Replication:
    if ack.term != state.term:
        return state
    index = max(state.match_index.get(ack.follower, 0), ack.match_index)
    return replace(state, match_index={**state.match_index, ack.follower: index})
