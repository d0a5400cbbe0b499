"""Explore each piece of code once.

The executor runs code again from its start for every choice in it, which is exponential in how deeply blocks and
calls nest. Here a repeated run gets the same objects as the first, and so can reuse the outcomes of its parts.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, TypeVar

from lockstep_smt.inference.budgets import Budget
from lockstep_smt.smt import terms as t
from lockstep_smt.symbolic.machine import Machine
from lockstep_smt.symbolic.merging import merge
from lockstep_smt.symbolic.paths import Failure, Outcome, _Attempt
from lockstep_smt.symbolic.signals import Unsupported
from lockstep_smt.symbolic.values import Ref, Value

T = TypeVar("T")
# How one attempt ended, and the birth times of the objects that were made on its way.
Ending = tuple[Outcome, list[range]]


class RememberingMachine(Machine):
    def __init__(self, budget: Budget) -> None:
        super().__init__("String", bounded=True)
        self.budget = budget
        self._births: list[range] = []
        self._adopting = 0

    def adopt(self, thing: Any) -> Value:
        """Its objects are made only the first time, so they must not count among the steps that a rerun repeats."""
        self._adopting += 1
        try:
            return super().adopt(thing)
        finally:
            self._adopting -= 1

    def new(self, data: Value, is_variable: bool = False) -> Ref:
        if self._adopting:
            return super().new(data, is_variable)
        ref = self.once(lambda: Machine.new(self, data, is_variable))
        self._births.append(range(ref.born, ref.born + 1))
        return ref

    def write(self, ref: Ref, data: Value) -> None:
        """Even an object that this attempt made is restored afterwards, as the next may be given it too."""
        self._attempts[-1].undo.setdefault(ref, ref.data)
        ref.data = data

    def remembered(self, make: Callable[[], T]) -> T:
        """Like `once`, for work that makes objects and remembers steps of its own."""
        attempt = self._attempts[-1]

        def first() -> tuple[T, range]:
            started, memo, count = self.clock, attempt.memo, attempt.remembered
            attempt.memo = {}
            try:
                return make(), range(started + 1, self.clock + 1)
            finally:
                attempt.memo, attempt.remembered = memo, count

        made, births = self.once(first)
        self._births.append(births)
        return made

    def explore(self, code: Callable[[], Value | None]) -> list[Outcome]:
        outcomes, failures = self.remembered(lambda: self._explore(code))
        self.failures += failures
        return outcomes

    def _explore(self, code: Callable[[], Value | None]) -> tuple[list[Outcome], list[Failure]]:
        started, recorded, outer = self.clock, len(self.failures), self._births
        memo: dict[Any, Any] = {}
        queue: list[tuple[int, ...]] = [()]
        groups: dict[object, list[Ending]] = {}
        try:
            while queue:
                attempt, self._births = _Attempt(queue.pop(), queue, memo, self.clock), []
                self.budget.spend()
                if outcome := self._attempt(code, attempt):
                    groups.setdefault(outcome.kind, []).append((outcome, self._births))
        finally:
            self._births = outer
        failures = [failure for failure in self.failures[recorded:] if isinstance(failure.error, Unsupported)]
        del self.failures[recorded:]
        outcomes = [_merged(group, started) for group in groups.values()]
        return _settled(outcomes, list(groups.values()), started), failures[:1]


def _has(ending: Ending, ref: Ref, started: int) -> bool:
    return ref.born <= started or any(ref.born in births for births in ending[1])


def _merged(group: Sequence[Ending], started: int) -> Outcome:
    outcomes = [outcome for outcome, _ in group]
    if len(group) == 1:
        return outcomes[0]
    writes = {}
    for ref in dict.fromkeys(ref for outcome in outcomes for ref in outcome.writes):
        having = [ending[0] for ending in group if _has(ending, ref, started)]
        writes[ref] = merge((outcome.condition, outcome.writes.get(ref, ref.data)) for outcome in having)
    value = merge((outcome.condition, outcome.value) for outcome in outcomes)
    return Outcome(t.any_of(outcome.condition for outcome in outcomes), outcomes[0].kind, value, writes)


def _settled(outcomes: Sequence[Outcome], groups: Sequence[Sequence[Ending]], started: int) -> list[Outcome]:
    """A new object that only one outcome has can simply start with the data that it ended with."""
    settled = []
    for outcome, group in zip(outcomes, groups, strict=True):
        others = [ending for other in groups if other is not group for ending in other]
        writes = {}
        for ref, data in outcome.writes.items():
            if ref.born <= started or any(_has(ending, ref, started) for ending in others):
                writes[ref] = data
            else:
                ref.data = data
        settled.append(replace(outcome, writes=writes))
    return settled
