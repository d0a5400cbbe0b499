"""Reducers for the state channels of agent graphs."""

import heapq
import logging
import operator
from collections import Counter, defaultdict
from copy import deepcopy
from dataclasses import dataclass, field, replace
from datetime import date
from decimal import Decimal
from enum import Enum, IntEnum
from itertools import chain, groupby
from typing import Dict, List, Literal, Optional, Set, TypedDict, Union

from pydantic import BaseModel, Field

logger = logging.getLogger(__name__)

TOP_K = 5
MAX_RETRIES = 10
TOKEN_KEYS = ("input_tokens", "output_tokens", "total_tokens")
STAGES = ["plan", "research", "draft", "review", "done"]


class Severity(IntEnum):
    INFO = 10
    WARNING = 20
    ERROR = 30


class Status(str, Enum):
    PENDING = "pending"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"


_STATUS_RANK = {Status.PENDING: 0, Status.RUNNING: 1, Status.SUCCEEDED: 2, Status.FAILED: 3}


class Usage(BaseModel):
    prompt_tokens: int = 0
    completion_tokens: int = 0
    calls: int = 0


class UsageDict(TypedDict, total=False):
    prompt_tokens: int
    completion_tokens: int
    calls: int


class Review(BaseModel):
    approved: bool = True
    reviewers: set[str] = Field(default_factory=set)
    lowest_score: Optional[float] = None


class Document(BaseModel):
    id: str
    text: str
    score: float


class Finding(TypedDict):
    file: str
    line: int
    message: str


class ToolCall(TypedDict):
    tool: str
    ok: bool


@dataclass
class Progress:
    run_id: str
    steps: int = 0
    finished: set[str] = field(default_factory=set)


@dataclass(frozen=True, order=True)
class Message:
    seq: int
    role: str
    content: str


class Budget:
    def __init__(self, limit: int, spent: int):
        self.limit = limit
        self.spent = spent

    def __eq__(self, other):
        if not isinstance(other, Budget):
            return NotImplemented
        return self.limit == other.limit and self.spent == other.spent


class Section(BaseModel):
    sources: set[str] = Field(default_factory=set)
    subsections: dict[str, "Section"] = Field(default_factory=dict)


def _normalize(tag: str) -> str:
    return tag.strip().lower()


def _as_list(value: Union[str, List[str], None]) -> List[str]:
    if value is None:
        return []
    return [value] if isinstance(value, str) else value


def _doc_rank(doc: Document) -> tuple[float, str, str]:
    return (-doc.score, doc.id, doc.text)


def _amount(value: Decimal) -> Decimal:
    return value if value.is_finite() else Decimal("0")


def add_steps(left: Optional[int], right: Optional[int]) -> int:
    return (left or 0) + (right or 0)


def merge_sources(left: Optional[List[str]], right: Optional[List[str]]) -> List[str]:
    """Combine the URLs found by parallel searches, without duplicates."""
    return sorted(set((left or []) + (right or [])))


def union_visited(current: set, new: set) -> set:
    return current | new


def merge_seen_keys(current: dict, new: dict) -> dict:
    """The dict is only used for membership tests."""
    return dict.fromkeys(chain(current, new), True)


def add_unique_ids(existing: list[int] | None, new: list[int] | None) -> list[int]:
    result = list(existing or [])
    for item in new or []:
        if item not in result:
            result.append(item)
    result.sort()
    return result


def add_queries(left: Union[str, List[str], None], right: Union[str, List[str], None]) -> List[str]:
    return sorted(operator.add(_as_list(left), _as_list(right)))


def best_confidence(current: Optional[float], new: Optional[float]) -> Optional[float]:
    if current is None:
        return new
    if new is None:
        return current
    if new > current:
        logger.debug("confidence improved from %.3f to %.3f", current, new)
        return new
    return current


def count_failures(total: int, failed: bool) -> int:
    logger.debug(f"branch finished, failed={failed}")
    return total + int(failed)


def bump_retries(count: int, increment: int) -> int:
    return min(count + max(increment, 0), MAX_RETRIES)


def add_cost_micros(total: int, dollars: float) -> int:
    """Costs are accumulated as integers so that the total never drifts."""
    numerator, denominator = dollars.as_integer_ratio()
    return total + numerator * 10**6 // denominator


def highest_quote(current: Decimal, quote: Decimal) -> Decimal:
    return max(_amount(current), _amount(quote))


def sum_token_usage(left: Dict[str, int], right: Dict[str, int]) -> Dict[str, int]:
    merged = dict(left)
    for key in TOKEN_KEYS:
        merged[key] = left.get(key, 0) + right.get(key, 0)
    return merged


def usage_by_model(
    left: Optional[dict[str, dict[str, int]]], right: Optional[dict[str, dict[str, int]]]
) -> dict[str, dict[str, int]]:
    out = deepcopy(left) if left else {}
    for model, counts in (right or {}).items():
        bucket = out.setdefault(model, {})
        for name, n in counts.items():
            bucket[name] = bucket.get(name, 0) + n
    return out


def tally_votes(tally: dict[str, int], votes: list[str]) -> dict[str, int]:
    counter = Counter(tally)
    counter.update(_normalize(v) for v in votes)
    return dict(counter)


def merge_citations(left: Dict[str, Set[str]], right: Dict[str, Set[str]]) -> Dict[str, Set[str]]:
    merged = defaultdict(set)
    for mapping in (left, right):
        for claim, urls in mapping.items():
            merged[claim].update(urls)
    return dict(merged)


def accumulate_usage(current: Union[Usage, UsageDict], new: Union[Usage, UsageDict]) -> Usage:
    """Accepts models, or the dicts that come back from a checkpoint."""
    a = Usage.model_validate(current)
    b = Usage.model_validate(new)
    return Usage(
        prompt_tokens=a.prompt_tokens + b.prompt_tokens,
        completion_tokens=a.completion_tokens + b.completion_tokens,
        calls=a.calls + b.calls,
    )


def peak_usage(current: Usage, new: Usage) -> Usage:
    data = current.model_dump()
    for name, value in new.model_dump().items():
        data[name] = max(data[name], value)
    return Usage.model_validate(data)


def combine_reviews(current: Optional[Review], new: Review) -> Review:
    if current is None:
        return new.model_copy(deep=True)
    scores = [s for s in (current.lowest_score, new.lowest_score) if s is not None]
    return current.model_copy(
        update={
            "approved": current.approved and new.approved,
            "reviewers": current.reviewers | new.reviewers,
            "lowest_score": min(scores, default=None),
        }
    )


def top_documents(existing: list[Document], retrieved: list[Document]) -> list[Document]:
    return sorted(existing + retrieved, key=_doc_rank)[:TOP_K]


def index_documents(index: dict[str, Document], retrieved: list[Document]) -> dict[str, Document]:
    index = index.copy()
    for doc in retrieved:
        known = index.get(doc.id)
        if known is None or _doc_rank(doc) < _doc_rank(known):
            index[doc.id] = doc
    return index


def top_scores(left: List[float], right: List[float]) -> List[float]:
    return heapq.nlargest(3, [*left, *right])


def group_findings(by_file: dict[str, list[Finding]], findings: list[Finding]) -> dict[str, list[Finding]]:
    grouped = {path: list(items) for path, items in by_file.items()}
    for finding in findings:
        grouped.setdefault(finding["file"], []).append(finding)
    return {
        path: sorted(items, key=operator.itemgetter("line", "message", "file"))
        for path, items in grouped.items()
    }


def tool_stats(stats: dict[str, tuple[int, int]], calls: list[ToolCall]) -> dict[str, tuple[int, int]]:
    """tool -> (calls, failures)"""
    result = {**stats}
    for tool, group in groupby(sorted(calls, key=lambda c: c["tool"]), key=lambda c: c["tool"]):
        batch = list(group)
        n, failures = result.get(tool, (0, 0))
        result[tool] = (n + len(batch), failures + sum(1 for c in batch if not c["ok"]))
    return result


def advance_progress(progress: Progress, finished: list[str]) -> Progress:
    return replace(
        progress,
        steps=progress.steps + len(finished),
        finished=progress.finished.union(finished),
    )


def recent_messages(history: list[Message], new: Message | list[Message]) -> list[Message]:
    if not isinstance(new, list):
        new = [new]
    return sorted({*history, *new})[-6:]


def merge_budget(a: Budget, b: Budget) -> Budget:
    merged = Budget(min(a.limit, b.limit), a.spent + b.spent)
    if merged.spent > merged.limit:
        logger.info("budget exceeded")
    return merged


def worst_severity(current: Severity, new: Optional[Severity]) -> Severity:
    return current if new is None else Severity(max(current.value, new.value))


def merge_task_status(left: dict[str, Status], right: dict[str, Status]) -> dict[str, Status]:
    return left | {
        task: status
        for task, status in right.items()
        if task not in left or _STATUS_RANK[status] > _STATUS_RANK[left[task]]
    }


def furthest_stage(
    current: Literal["plan", "research", "draft", "review", "done"],
    new: Literal["plan", "research", "draft", "review", "done"],
) -> Literal["plan", "research", "draft", "review", "done"]:
    return STAGES[max(STAGES.index(current), STAGES.index(new))]


def combine_verdict(left: str, right: str) -> str:
    for verdict in ("reject", "revise", "accept"):
        if verdict in (left, right):
            return verdict
    return "unknown"


def earliest_deadline(current: date | None, new: date | None) -> date | None:
    if current and new:
        return min(current, new)
    return current or new


def longest_answer(current: str, candidate: str) -> str:
    return max(current, candidate.strip(), key=lambda s: (len(s), s))


def merge_tags(tags: frozenset[str], raw: list[str]) -> frozenset[str]:
    return tags | {tag for t in raw if (tag := _normalize(t))}


def merge_csv_labels(left: str, right: str) -> str:
    labels = set(left.split(",")) | set(right.split(","))
    labels.discard("")
    return ",".join(sorted(labels))


def remove_completed(todo: list[str], done: list[str] | None) -> list[str]:
    if not done:
        return todo
    return [task for task in todo if task not in done]


def restrict_tools(allowed: Optional[set[str]], policy: Optional[set[str]]) -> Optional[set[str]]:
    """None means unrestricted."""
    match (allowed, policy):
        case (None, _):
            return policy
        case (_, None):
            return allowed
        case _:
            return allowed & policy


def merge_checks(left: dict[str, bool] | None, right: dict[str, bool] | None) -> dict[str, bool]:
    left = left or {}
    right = right or {}
    return {k: left.get(k, True) and right.get(k, True) for k in left.keys() | right.keys()}


def latency_histogram(buckets: dict[str, int], latency: float) -> dict[str, int]:
    label = "slow"
    for name, bound in (("fast", 0.1), ("normal", 1.0), ("sluggish", 10.0)):
        if latency <= bound:
            label = name
            break
    return {**buckets, label: buckets.get(label, 0) + 1}


def merge_artifacts(left: dict[str, list[str]], right: dict[str, list[str]]) -> dict[str, list[str]]:
    merged = {}
    for agent in set(left) | set(right):
        merged[agent] = sorted(left.get(agent, []) + right.get(agent, []))
    return merged


def merge_outline(left: Section, right: Section) -> Section:
    subsections = dict(left.subsections)
    for title, section in right.subsections.items():
        if title in subsections:
            subsections[title] = merge_outline(subsections[title], section)
        else:
            subsections[title] = section
    return Section(sources=left.sources | right.sources, subsections=subsections)
