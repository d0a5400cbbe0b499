"""Forty order-independent reducers: f(f(s, a), b) == f(f(s, b), a).

1-20 follow shapes found in LangGraph applications; 21-40 are state-based CRDTs.
"""

import bisect
import copy
import hashlib
import heapq
import operator
from collections import Counter, defaultdict
from dataclasses import dataclass, field, replace
from enum import Enum, IntEnum
from functools import reduce
from itertools import chain, groupby, zip_longest
from typing import (
    Dict,
    FrozenSet,
    List,
    Literal,
    NamedTuple,
    NotRequired,
    Optional,
    Set,
    Tuple,
    TypedDict,
    Union,
)

from pydantic import BaseModel, ConfigDict, Field

# =============================================================================
# Part 1: LangGraph applications
# =============================================================================

# --- 1


def sorting_reducer(left: Union[List[str], str], right: Union[List[str], str]) -> List[str]:
    """Nodes may return one value or several; keep the fan-in output sorted."""
    if not isinstance(left, list):
        left = [left]
    if not isinstance(right, list):
        right = [right]
    return sorted(left + right)


# --- 2


class TokenUsage(TypedDict, total=False):
    input_tokens: int
    output_tokens: int
    cached_tokens: int


def add_usage(existing: Optional[TokenUsage], new: Optional[TokenUsage]) -> TokenUsage:
    existing = existing or {}
    new = new or {}
    return {
        "input_tokens": existing.get("input_tokens", 0) + new.get("input_tokens", 0),
        "output_tokens": existing.get("output_tokens", 0) + new.get("output_tokens", 0),
        "cached_tokens": existing.get("cached_tokens", 0) + new.get("cached_tokens", 0),
    }


# --- 3

RunStatus = Literal["pending", "running", "completed", "needs_review", "failed"]

_STATUS_PRIORITY = {"pending": 0, "running": 1, "completed": 2, "needs_review": 3, "failed": 4}


def escalate_status(current: RunStatus, incoming: RunStatus | None) -> RunStatus:
    """One failed branch fails the run, whichever finishes last."""
    if incoming is None:
        return current
    if _STATUS_PRIORITY.get(incoming, 0) > _STATUS_PRIORITY.get(current, 0):
        return incoming
    return current


# --- 4


class RetrievedChunk(BaseModel):
    chunk_id: str
    content: str
    score: float


def merge_retrieved_chunks(
    existing: list[RetrievedChunk], new: list[RetrievedChunk]
) -> list[RetrievedChunk]:
    """Deduplicate across retrievers, keeping the best hit for each chunk."""
    best: dict[str, RetrievedChunk] = {}
    for chunk in existing + new:
        seen = best.get(chunk.chunk_id)
        if seen is None or (chunk.score, chunk.content) > (seen.score, seen.content):
            best[chunk.chunk_id] = chunk
    return sorted(best.values(), key=lambda c: (-c.score, c.chunk_id))


# --- 5

BEAM_WIDTH = 3


class Thought(NamedTuple):
    value: float
    depth: int
    text: str


def update_beam(beam: List[Thought], expansions: List[Thought]) -> List[Thought]:
    return heapq.nlargest(BEAM_WIDTH, chain(beam, expansions))


# --- 6


def merge_tool_call_counts(left: Dict[str, int], right: Dict[str, int]) -> Dict[str, int]:
    merged = dict(left) if left else {}
    for tool_name, calls in (right or {}).items():
        merged[tool_name] = merged.get(tool_name, 0) + calls
    return merged


# --- 7


def _normalize_url(url: str) -> str:
    return url.strip().split("#")[0].rstrip("/").lower()


def add_visited_urls(visited: set[str], urls: list[str] | None) -> set[str]:
    if not urls:
        return visited
    return visited | {_normalize_url(u) for u in urls if u.startswith(("http://", "https://"))}


# --- 8


class Severity(IntEnum):
    NONE = 0
    LOW = 1
    MEDIUM = 2
    HIGH = 3


class GuardrailVerdict(BaseModel):
    passed: bool = True
    severity: Severity = Severity.NONE
    confidence: float = Field(default=1.0, description="Confidence of the least certain check")
    categories: list[str] = Field(default_factory=list)


def combine_verdicts(a: GuardrailVerdict | None, b: GuardrailVerdict | None) -> GuardrailVerdict | None:
    if a is None:
        return b
    if b is None:
        return a
    return GuardrailVerdict(
        passed=a.passed and b.passed,
        severity=max(a.severity, b.severity),
        confidence=min(a.confidence, b.confidence),
        categories=sorted(set(a.categories) | set(b.categories)),
    )


# --- 9


def narrow_candidates(current: Optional[List[str]], matches: Optional[List[str]]) -> Optional[List[str]]:
    """Each filter node returns the product ids it accepts. None means no filter."""
    if matches is None:
        return current
    if current is None:
        return sorted(set(matches))
    allowed = set(matches)
    return sorted({pid for pid in current if pid in allowed})


# --- 10


class Citation(TypedDict):
    claim: str
    url: str


def group_citations(index: dict[str, list[str]], citations: list[Citation]) -> dict[str, list[str]]:
    grouped = defaultdict(set)
    for claim, urls in index.items():
        grouped[claim].update(urls)
    for citation in citations:
        grouped[citation["claim"]].add(citation["url"])
    return {claim: sorted(urls) for claim, urls in grouped.items()}


# --- 11


@dataclass
class LatencyStats:
    calls: int = 0
    total_ms: int = 0
    fastest_ms: Optional[int] = None
    slowest_ms: Optional[int] = None
    errors: int = 0


@dataclass
class NodeTiming:
    node: str
    started_ms: int
    finished_ms: int
    error: Optional[str] = None


def record_timing(stats: LatencyStats, timing: NodeTiming) -> LatencyStats:
    elapsed = max(0, timing.finished_ms - timing.started_ms)
    out = copy.copy(stats)
    out.calls += 1
    out.total_ms += elapsed
    if out.fastest_ms is None or elapsed < out.fastest_ms:
        out.fastest_ms = elapsed
    if out.slowest_ms is None or elapsed > out.slowest_ms:
        out.slowest_ms = elapsed
    if timing.error:
        out.errors += 1
    return out


# --- 12


def join_errors(left: str, right: str) -> str:
    """Parallel nodes all write `error`; show each distinct line once."""
    lines = {line.strip() for line in f"{left}\n{right}".split("\n")}
    lines.discard("")
    return "\n".join(sorted(lines))


# --- 13


class Todo(TypedDict):
    id: str
    title: str
    done: bool
    assignee: NotRequired[str]


def check_off_todos(todos: list[Todo], finished: str | list[str]) -> list[Todo]:
    """Workers report the ids they finished. The plan keeps its order."""
    ids = [finished] if isinstance(finished, str) else finished
    return [{**todo, "done": True} if todo["id"] in ids else todo for todo in todos]


# --- 14

MAX_HISTORY = 4


@dataclass(frozen=True, order=True)
class ChatEvent:
    timestamp: float
    role: Literal["user", "assistant", "tool"]
    content: str


def keep_recent_events(history: list[ChatEvent], event: ChatEvent) -> list[ChatEvent]:
    window = sorted(history)
    if event not in window:
        bisect.insort(window, event)
    return window[-MAX_HISTORY:]


# --- 15


class Signal(str, Enum):
    BUY = "buy"
    HOLD = "hold"
    SELL = "sell"


class AnalystOpinion(BaseModel):
    analyst: str
    ticker: str
    signal: Optional[Signal] = None
    weight: int = 1


def tally_signals(
    board: Dict[str, Dict[str, int]], opinions: List[AnalystOpinion]
) -> Dict[str, Dict[str, int]]:
    board = copy.deepcopy(board)
    for opinion in opinions:
        if opinion.signal is None:  # the analyst abstained
            continue
        votes = board.setdefault(opinion.ticker.upper(), {})
        votes[opinion.signal.value] = votes.get(opinion.signal.value, 0) + opinion.weight
    return board


# --- 16


class Draft(TypedDict):
    text: str
    grade: int
    model: str


def _draft_rank(draft: Draft) -> tuple:
    # Best grade, then the more concise; the rest makes reruns reproducible.
    return (-draft["grade"], len(draft["text"]), draft["text"], draft["model"])


def pick_best_draft(current: Optional[Draft], candidate: Optional[Draft]) -> Optional[Draft]:
    if not candidate or not candidate["text"].strip():
        return current
    if not current:
        return candidate
    return min(current, candidate, key=_draft_rank)


# --- 17


class Budget(BaseModel):
    model_config = ConfigDict(frozen=True)

    remaining_credits: int
    searches_made: int = 0
    exhausted: bool = False


def spend_budget(budget: Budget, cost: int) -> Budget:
    if cost <= 0:
        return budget
    remaining = max(budget.remaining_credits - cost, 0)
    return budget.model_copy(
        update={
            "remaining_credits": remaining,
            "searches_made": budget.searches_made + 1,
            "exhausted": remaining == 0,
        }
    )


# --- 18

CONFLICT = "<needs clarification>"


def merge_slots(slots: dict[str, str], extracted: dict[str, str | None]) -> dict[str, str]:
    """Fill booking slots. Where extractors disagree, ask the user."""
    result = {**slots}
    for name, value in extracted.items():
        if value is None:
            continue
        if name not in result:
            result[name] = value
        elif result[name] != value:
            result[name] = CONFLICT
    return result


# --- 19


def merge_read_ranges(seen: list[tuple[int, int]], new: list[tuple[int, int]]) -> list[tuple[int, int]]:
    """Line ranges the coding agent has read so far, with overlaps collapsed."""
    merged: list[tuple[int, int]] = []
    for start, end in sorted([*seen, *new]):
        if end < start:
            continue
        if merged and start <= merged[-1][1] + 1:
            merged[-1] = (merged[-1][0], max(merged[-1][1], end))
        else:
            merged.append((start, end))
    return merged


# --- 20


@dataclass(frozen=True)
class Approve:
    reviewer: str


@dataclass(frozen=True)
class RequestChanges:
    reviewer: str
    comments: tuple[str, ...] = ()


@dataclass(frozen=True)
class ReviewState:
    waiting_on: tuple[str, ...] = ()
    approvals: frozenset[str] = frozenset()
    comments: frozenset[tuple[str, str]] = frozenset()
    blocked: bool = False


def apply_review(state: ReviewState, action: Approve | RequestChanges | None) -> ReviewState:
    match action:
        case Approve(reviewer=who):
            state = replace(state, approvals=state.approvals | {who})
        case RequestChanges(reviewer=who, comments=notes):
            state = replace(state, blocked=True, comments=state.comments.union((who, n) for n in notes))
        case _:
            return state
    return replace(state, waiting_on=tuple(r for r in state.waiting_on if r != who))


# =============================================================================
# Part 2: state-based CRDTs
# =============================================================================

# --- 21. G-Counter (Shapiro, Preguica, Baquero, Zawirski 2011)


def gcounter_merge(x: list[int], y: list[int]) -> list[int]:
    """Slot i belongs to replica i; vectors grow as replicas join."""
    return [max(xi, yi) for xi, yi in zip_longest(x, y, fillvalue=0)]


# --- 22. PN-Counter (Shapiro et al. 2011)


@dataclass
class PNCounter:
    p: Counter[str] = field(default_factory=Counter)
    n: Counter[str] = field(default_factory=Counter)

    @property
    def value(self) -> int:
        return self.p.total() - self.n.total()


def pncounter_merge(local: PNCounter, remote: PNCounter) -> PNCounter:
    return PNCounter(p=local.p | remote.p, n=local.n | remote.n)


# --- 23. 2P2P-Graph (Shapiro et al. 2011)


class TwoPhaseGraph(NamedTuple):
    VA: FrozenSet[int]
    VR: FrozenSet[int]
    EA: FrozenSet[Tuple[int, int]]
    ER: FrozenSet[Tuple[int, int]]


def graph_2p2p_merge(g: TwoPhaseGraph, h: TwoPhaseGraph) -> TwoPhaseGraph:
    return TwoPhaseGraph(*map(operator.or_, g, h))


# --- 24. LWW-Register over hybrid logical clocks (Kulkarni et al. 2014)


@dataclass(frozen=True, order=True)
class HLC:
    wall: int
    logical: int
    node: str


@dataclass(frozen=True)
class LWWRegister:
    stamp: HLC
    value: Optional[bytes]  # None is a deletion


def lww_register_merge(mine: LWWRegister, theirs: LWWRegister) -> LWWRegister:
    if mine.stamp != theirs.stamp:
        return mine if mine.stamp > theirs.stamp else theirs
    # Equal stamps: deletions win, then the greater value.
    if mine.value is None:
        return mine
    if theirs.value is None:
        return theirs
    return mine if mine.value >= theirs.value else theirs


# --- 25. Multi-value register (DeCandia et al. 2007; Shapiro et al. 2011)


class Sibling(NamedTuple):
    value: str
    version: tuple[int, int, int]


def _dominates(v, w):
    return v != w and all(a >= b for a, b in zip(v, w))


def mv_register_merge(A: set[Sibling], B: set[Sibling]) -> set[Sibling]:
    everything = A | B
    return {s for s in everything if not any(_dominates(t.version, s.version) for t in everything)}


# --- 26. OR-Set with tombstones (Shapiro et al. 2011; Bieniusa et al. 2012)


class ORSet:
    def __init__(self, entries: Dict[str, Set[int]], tombstones: Set[int]):
        self.entries = entries
        self.tombstones = tombstones

    def __contains__(self, element):
        return bool(self.entries.get(element, set()) - self.tombstones)

    def __eq__(self, other):
        if not isinstance(other, ORSet):
            return NotImplemented
        return self.entries == other.entries and self.tombstones == other.tombstones

    def __repr__(self):
        return f"ORSet({self.entries!r}, {self.tombstones!r})"


def orset_merge(ours: ORSet, theirs: ORSet) -> ORSet:
    dead = ours.tombstones | theirs.tombstones
    entries = {}
    for element in set(ours.entries) | set(theirs.entries):
        tags = ours.entries.get(element, set()) | theirs.entries.get(element, set())
        tags -= dead
        if tags:
            entries[element] = tags
    return ORSet(entries, dead)


# --- 27. Enable-wins flag, causal dot store (Almeida, Shoker, Baquero 2018)

Dot = Tuple[str, int]


@dataclass(frozen=True)
class EWFlag:
    store: FrozenSet[Dot] = frozenset()
    context: FrozenSet[Dot] = frozenset()

    def seen(self) -> FrozenSet[Dot]:
        return self.context | self.store


def ewflag_join(x: EWFlag, y: EWFlag) -> EWFlag:
    s, c = x.store, x.seen()
    s2, c2 = y.store, y.seen()
    return EWFlag((s & s2) | (s - c2) | (s2 - c), c | c2)


# --- 28. Causal-length set (Yu and Rostad 2020)


def clset_join(S: dict[str, int], T: dict[str, int]) -> dict[str, int]:
    """An element is in the set when its causal length is odd."""
    return S | {e: length for e, length in T.items() if e not in S or S[e] < length}


# --- 29. Bounded counter (Balegas et al. 2015)


class BoundedCounter(TypedDict):
    R: dict[str, dict[str, int]]  # R[i][j]: rights that i has given to j
    U: dict[str, int]  # U[i]: rights that i has used


def _raise_to(target, source):
    for key in source:
        try:
            target[key] = max(target[key], source[key])
        except KeyError:
            target[key] = source[key]


def bounded_counter_merge(state: BoundedCounter, received: BoundedCounter) -> BoundedCounter:
    rights = {i: row.copy() for i, row in state["R"].items()}
    used = state["U"].copy()
    for i, row in received["R"].items():
        _raise_to(rights.setdefault(i, {}), row)
    _raise_to(used, received["U"])
    return BoundedCounter(R=rights, U=used)


# --- 30. Compacted causal context (Almeida, Shoker, Baquero 2018)


@dataclass
class DotContext:
    vv: dict[str, int] = field(default_factory=dict)
    cloud: set[tuple[str, int]] = field(default_factory=set)

    def compact(self) -> None:
        for replica, n in sorted(self.cloud):
            top = self.vv.get(replica, 0)
            if n == top + 1:
                self.vv[replica] = n
                self.cloud.remove((replica, n))
            elif n <= top:
                self.cloud.remove((replica, n))


def dot_context_join(a: DotContext, b: DotContext) -> DotContext:
    joined = DotContext(cloud=a.cloud | b.cloud)
    for replica, n in chain(a.vv.items(), b.vv.items()):
        if n > joined.vv.get(replica, 0):
            joined.vv[replica] = n
    joined.compact()
    return joined


# --- 31. Lexicographic pair, epoch x G-Set (Baquero, Almeida, Cunha, Ferreira 2017)


def lex_pair_join(p: tuple[int, frozenset[str]], q: tuple[int, frozenset[str]]) -> tuple[int, frozenset[str]]:
    """A resettable set: a later epoch discards everything from earlier ones."""
    (epoch_p, items_p), (epoch_q, items_q) = p, q
    if epoch_p > epoch_q:
        return p
    elif epoch_q > epoch_p:
        return q
    else:
        return epoch_p, items_p | items_q


# --- 32. LWW-element-Set, one record per element (Shapiro et al. 2011)


class Op(Enum):
    ADD = "add"
    REMOVE = "remove"


class ElementRecord(BaseModel):
    op: Op
    at: float

    def supersedes(self, other: "ElementRecord") -> bool:
        if self.at == other.at:
            return self.op is Op.REMOVE  # biased towards removal
        return self.at > other.at


class LWWElementSet(BaseModel):
    records: dict[str, ElementRecord] = {}


def lww_element_set_merge(replica: LWWElementSet, other: LWWElementSet) -> LWWElementSet:
    merged = replica.model_copy(deep=True)
    for element, record in other.records.items():
        if (held := merged.records.get(element)) is None or record.supersedes(held):
            merged.records[element] = record
    return merged


# --- 33. Logoot sequence, state-based with tombstones (Weiss, Urso, Molli 2009)


class Atom(NamedTuple):
    position: Tuple[Tuple[int, str], ...]  # (digit, site) at each level
    char: str
    deleted: bool


def logoot_merge(doc: List[Atom], remote: List[Atom]) -> List[Atom]:
    identity = operator.attrgetter("position", "char")
    result = []
    for (position, char), copies in groupby(sorted(doc + remote, key=identity), key=identity):
        result.append(Atom(position, char, any(atom.deleted for atom in copies)))
    return result


# --- 34. Top-K with removals (Cabrita and Preguica 2017), fully replicated


class Score(NamedTuple):
    player: str
    points: int
    site: str
    clock: int


class Leaderboard(NamedTuple):
    scores: frozenset[Score]
    removals: dict[str, dict[str, int]]  # player -> vector clock of the removal


def _vc_max(*clocks):
    sites = set().union(*clocks)
    return {site: max(vc[site] for vc in clocks if site in vc) for site in sites}


def leaderboard_merge(left: Leaderboard, right: Leaderboard) -> Leaderboard:
    removals = {
        player: _vc_max(left.removals.get(player, {}), right.removals.get(player, {}))
        for player in left.removals.keys() | right.removals.keys()
    }

    def _survives(score: Score) -> bool:
        vc = removals.get(score.player, {})
        return score.site not in vc or score.clock > vc[score.site]

    return Leaderboard(frozenset(filter(_survives, left.scores | right.scores)), removals)


# --- 35. Replicated Bloom filter (Bloom 1970), absorbing a peer's filter or a delta

BLOOM_BITS = 256
BLOOM_HASHES = 3


def _bloom_mask(key: bytes) -> int:
    digest = hashlib.sha256(key).digest()
    return reduce(lambda mask, byte: mask | 1 << (byte % BLOOM_BITS), digest[:BLOOM_HASHES], 0)


def bloom_join(bits: int, delta: Union[int, List[bytes]]) -> int:
    if isinstance(delta, int):
        return bits | delta
    for key in delta:
        bits |= _bloom_mask(key)
    return bits


# --- 36. Linear sum of lattices (Baquero et al. 2017), for a transaction outcome


@dataclass(frozen=True)
class Voting:
    yes: frozenset[str]


@dataclass(frozen=True)
class Committed:
    commit_time: int


@dataclass(frozen=True)
class Aborted:
    pass


TxnState = Union[Voting, Committed, Aborted]


def linear_sum_join(x: TxnState, y: TxnState) -> TxnState:
    """Voting(_) < Committed(_) < Aborted."""
    match x, y:
        case (Aborted(), _) | (_, Aborted()):
            return Aborted()
        case Committed(t1), Committed(t2):
            return Committed(min(t1, t2))
        case Committed(), Voting():
            return x
        case Voting(), Committed():
            return y
        case _:
            return Voting(x.yes | y.yes)


# --- 37. Lattice composition in the style of Bloom^L (Conway et al. 2012)


class Lattice:
    def __eq__(self, other):
        return type(self) is type(other) and vars(self) == vars(other)

    def __repr__(self):
        return f"{type(self).__name__}({vars(self)})"


class LBool(Lattice):
    def __init__(self, v: bool):
        self.v = v

    def merge(self, other: "LBool") -> "LBool":
        return LBool(self.v or other.v)


class LMax(Lattice):
    def __init__(self, v: int):
        self.v = v

    def merge(self, other: "LMax") -> "LMax":
        return other if other.v > self.v else self


class LSet(Lattice):
    def __init__(self, v: Set[str]):
        self.v = v

    def merge(self, other: "LSet") -> "LSet":
        return LSet(self.v.union(other.v))


class Quorum(Lattice):
    SIZE = 3

    def __init__(self, votes: LSet, term: LMax, reached: LBool):
        self.votes = votes
        self.term = term
        self.reached = reached


def quorum_merge(q: Quorum, msg: Quorum) -> Quorum:
    votes = q.votes.merge(msg.votes)
    threshold = LBool(len(votes.v) >= Quorum.SIZE)  # a monotone map from lset to lbool
    return Quorum(votes, q.term.merge(msg.term), q.reached.merge(msg.reached).merge(threshold))


# --- 38. Recursive map of grow-only counters (Almeida et al. 2018, GMap composition)


@dataclass
class CounterTree:
    count: int = 0
    children: Dict[str, "CounterTree"] = field(default_factory=dict)


def gmap_tree_join(t: CounterTree, u: CounterTree) -> CounterTree:
    children = dict(t.children)
    for name, subtree in u.children.items():
        children[name] = gmap_tree_join(children[name], subtree) if name in children else subtree
    return CounterTree(max(t.count, u.count), children)


# --- 39. Merkle-clock heads (Sanjuan, Poyhtari, Teixeira, Psaras 2020)


class HashGraph(TypedDict):
    links: Set[Tuple[str, str]]  # (block, parent)
    heads: List[str]


def merkle_clock_merge(local: HashGraph, remote: HashGraph) -> HashGraph:
    """A head stops being one once any known block descends from it."""
    links = local["links"] | remote["links"]
    superseded = {parent for _, parent in links}
    heads = [h for h in {*local["heads"], *remote["heads"]} if h not in superseded]
    heads.sort()
    return {"links": links, "heads": heads}


# --- 40. Extrema propagation / k smallest values (Baquero, Almeida, Menezes, Jesus 2012)

SKETCH_K = 4


def kmv_sketch_merge(xs: Tuple[float, ...], ys: Tuple[float, ...]) -> Tuple[float, ...]:
    """Keep the K smallest distinct samples, from which network size is estimated."""
    a, b = sorted(xs), sorted(ys)
    i = j = 0
    out: List[float] = []
    while len(out) < SKETCH_K and (i < len(a) or j < len(b)):
        if j == len(b) or (i < len(a) and a[i] <= b[j]):
            v = a[i]
            i += 1
        else:
            v = b[j]
            j += 1
        if not out or out[-1] != v:
            out.append(v)
    return tuple(out)
