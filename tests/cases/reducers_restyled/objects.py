"""Reducers over records."""

import dataclasses
from dataclasses import dataclass, field
from operator import attrgetter, itemgetter
from typing import NamedTuple, Optional, TypedDict

from pydantic import BaseModel


class Usage(BaseModel):
    prompt: int = 0
    completion: int = 0


class Settings(BaseModel):
    language: Optional[str] = None
    tone: Optional[str] = None


@dataclass(frozen=True)
class Bid:
    amount: int
    bidder: str


@dataclass
class Stats:
    calls: int = 0
    slowest: int = 0
    tools: set[str] = field(default_factory=set)


class Bounds(NamedTuple):
    low: int
    high: int


class Doc(TypedDict):
    id: str
    score: int


def add_usage(a: Usage, b: Usage) -> Usage:
    return a.model_copy(update={"prompt": a.prompt + b.prompt, "completion": a.completion + b.completion})


def overlay_settings(a: Settings, b: Settings) -> Settings:
    return Settings(**{**a.model_dump(), **b.model_dump(exclude_none=True)})


def winning_bid(a: Bid, b: Bid) -> Bid:
    return max(a, b, key=attrgetter("amount", "bidder"))


def highest_bid(a: Optional[Bid], b: Optional[Bid]) -> Optional[Bid]:
    return max(filter(None, (a, b)), key=attrgetter("amount"), default=None)


def combine_stats(a: Stats, b: Stats) -> Stats:
    return dataclasses.replace(a, calls=a.calls + b.calls, slowest=max(a.slowest, b.slowest), tools=a.tools | b.tools)


def widen(a: Bounds, b: Bounds) -> Bounds:
    return a._replace(low=min(a.low, b.low), high=max(a.high, b.high))


def upsert_docs(a: list[Doc], b: list[Doc]) -> list[Doc]:
    return list({doc["id"]: doc for doc in a + b}.values())


def rank_docs(a: list[Doc], b: list[Doc]) -> list[Doc]:
    return sorted(a + b, key=itemgetter("score"), reverse=True)
