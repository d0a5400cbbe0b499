"""Limit the work spent on one call. Most long helpers only compute a value, and skipping them loses nothing."""

import contextlib
from collections.abc import Iterator, Sequence

from lockstep_smt.inference.unknowns import Unknown, parts_of
from lockstep_smt.symbolic.values import Value

TOO_LONG = "it has too many paths"
_FOR_A_NODE = 15_000
_GIVEN_THE_STATE = 4_000
_GIVEN_LESS = 250


class Exhausted(Exception):
    def __init__(self, depth: int) -> None:
        self.depth = depth


class Budget:
    """Counts the paths tried. `costly` has the functions that ran out, which a `thrifty` task does not try again."""

    def __init__(self, costly: set[object], thrifty: bool) -> None:
        self._costly, self._thrifty = costly, thrifty
        self._spent = 0
        self._limits: list[int] = []

    def spend(self, amount: int = 1) -> None:
        self._spent += amount
        if self._limits and self._spent > min(self._limits):
            raise Exhausted(self._limits.index(min(self._limits)))

    @contextlib.contextmanager
    def for_call(self, function: object, given: Sequence[Value]) -> Iterator[None]:
        """Swallows the exception with which this call's own allowance runs out. The work is then refunded."""
        depth, before = len(self._limits), self._spent
        self._limits.append(before + self._allowance(function, given))
        try:
            yield
        except Exhausted as exhausted:
            if exhausted.depth != depth:
                raise
            self._costly.add(function)
            self._spent = before
        finally:
            self._limits.pop()

    def _allowance(self, function: object, given: Sequence[Value]) -> int:
        if not self._limits:
            return _FOR_A_NODE
        parts = [part for value in given for part in parts_of(value) if isinstance(part, Unknown)]
        if not self._thrifty or any(part.echo for part in parts):
            return _GIVEN_THE_STATE
        return 0 if function in self._costly else _GIVEN_LESS
