"""Schedules: who runs next, and in which order a step's writes merge."""

import functools
import os
import random
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

# A strand that spins on a flag has to let the strand that sets it run.
LONGEST_TURN = 200


class Point(NamedTuple):
    """Where a strand could be switched out: before a line of the user's code, or in a sleep if `line` is None."""

    strand: int
    line: tuple[str, int] | None


class Chooser(Protocol):
    """The choices of one run. A strand is a thread, a pool's job or an asyncio task, numbered as they are made."""

    def pick(self, ready: Sequence[int], point: Point | None) -> int:
        """One of two or more strands. `point` is None when the last one to run has ended or is waiting."""

    def merge_order(self, names: Sequence[str]) -> Sequence[int]:
        """Positions in `names`, which are a step's tasks in LangGraph's own order."""


class Schedule(Protocol):
    def begin(self) -> Chooser:
        """A chooser that makes the same choices as every other from this schedule."""


@dataclass(frozen=True)
class InOrder:
    """Each strand runs until it waits, oldest first, and writes merge as LangGraph has it. Or all of that backwards."""

    backwards: bool = False

    def begin(self) -> Chooser:
        return _InOrder(self.backwards)


@dataclass(frozen=True)
class Priorities:
    """As in PCT: the strand of highest random priority runs, and at random points drops below all others."""

    seed: int

    def begin(self) -> Chooser:
        return _Priorities(self.seed)


@dataclass(frozen=True)
class AtLines:
    """Like InOrder, with LangGraph's merge order, but a strand gives way before each of these lines, or `after` it."""

    lines: frozenset[tuple[str, int]]
    after: bool
    backwards: bool

    def begin(self) -> Chooser:
        return _AtLines(self)


@dataclass(frozen=True)
class Reversed:
    """Like InOrder, but only the merge order is backwards."""

    def begin(self) -> Chooser:
        return _Reversed(backwards=False)


def schedules(count: int, seed: int = 0) -> list[Schedule]:
    """The two extremes first, as they show most races."""
    draws = random.Random(seed)
    drawn = [Priorities(draws.getrandbits(32)) for _ in range(count - 2)]
    found: list[Schedule] = [InOrder(), InOrder(backwards=True), *drawn]
    return found[:count]


class _Ranking:
    def __init__(self) -> None:
        self._priorities: dict[int, float] = {}
        self._lowest = -1.0
        self._turn = 0

    def _first_priority(self, strand: int) -> float:
        raise NotImplementedError

    def _drops(self, point: Point) -> bool:
        raise NotImplementedError

    def pick(self, ready: Sequence[int], point: Point | None) -> int:
        for strand in ready:
            if strand not in self._priorities:
                self._priorities[strand] = self._first_priority(strand)
        self._turn = self._turn + 1 if point else 0
        if point and (self._drops(point) or self._turn > LONGEST_TURN):
            self._priorities[point.strand] = self._lowest = self._lowest - 1
            self._turn = 0
        return max(ready, key=self._priorities.__getitem__)


class _InOrder(_Ranking):
    def __init__(self, backwards: bool) -> None:
        super().__init__()
        self._backwards = backwards

    def _first_priority(self, strand: int) -> float:
        return strand if self._backwards else 1 / (1 + strand)

    def _drops(self, point: Point) -> bool:
        return point.line is None

    def pick(self, ready: Sequence[int], point: Point | None) -> int:
        highest = super().pick(ready, point)
        # A strand that starts others goes on, or each would end before the next began, backwards too.
        return point.strand if point and self._turn else highest

    def merge_order(self, names: Sequence[str]) -> Sequence[int]:
        return range(len(names))[:: -1 if self._backwards else 1]


class _Reversed(_InOrder):
    def merge_order(self, names: Sequence[str]) -> Sequence[int]:
        return range(len(names))[::-1]


class _AtLines(_InOrder):
    def __init__(self, schedule: AtLines) -> None:
        super().__init__(schedule.backwards)
        self._schedule, self._real = schedule, functools.cache(os.path.realpath)
        self._was_there: dict[int, bool] = {}

    def _drops(self, point: Point) -> bool:
        if point.line is None:
            return True
        was_there = self._was_there.get(point.strand, False)
        self._was_there[point.strand] = (self._real(point.line[0]), point.line[1]) in self._schedule.lines
        return was_there if self._schedule.after else self._was_there[point.strand]

    def merge_order(self, names: Sequence[str]) -> Sequence[int]:
        return range(len(names))


class _Priorities(_Ranking):
    def __init__(self, seed: int) -> None:
        super().__init__()
        self._draws = random.Random(seed)
        # A run's length is not known beforehand, so the seed sets how often priorities drop, not how many times.
        self._rate = self._draws.choice((0.02, 0.1, 0.3, 0.6))

    def _first_priority(self, strand: int) -> float:
        return self._draws.random()

    def _drops(self, point: Point) -> bool:
        return self._draws.random() < (self._rate if point.line else 0.5)

    def merge_order(self, names: Sequence[str]) -> Sequence[int]:
        return self._draws.sample(range(len(names)), len(names))
