"""Look for calls on which a reducer raises, changes an argument, hangs or gives varying results."""

import copy
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from lockstep_smt.algebra.laws import proving, refuting
from lockstep_smt.algebra.laws.claims import Claim
from lockstep_smt.algebra.laws.sampling import Sampler
from lockstep_smt.model.laws import Misbehaviour
from lockstep_smt.model.templates import Hole
from lockstep_smt.model.types import Type
from lockstep_smt.model.values import to_source
from lockstep_smt.replay.folds import SLOWEST_CALL, ReducerFailed, guarded_call
from lockstep_smt.support.errors import OutOfTime
from lockstep_smt.support.limits import time_limit

_SAMPLES = 40


class Behaviour:
    def __init__(self, function: Callable[..., Any], held: Type, update: Type, spell: Callable[[Any], str]) -> None:
        self._function, self._spell = function, spell
        self._claim = Claim("", (Hole(held), Hole(update)), lambda call, s, a: (result := call(function, s, a), result))

    def _problem(self, arguments: Sequence[Any]) -> tuple[str, str] | None:
        copies = copy.deepcopy(list(arguments))
        try:
            first = guarded_call(self._function, *copies)
            second = refuting.call(self._function, *arguments)
        except ReducerFailed as failure:
            return "raises", f"it {failure}"
        for name, before, after in zip(("held value", "update"), arguments, copies, strict=True):
            if to_source(before) != to_source(after):
                return "mutates", f"it changes its {name} in place, to {self._spell(after)}"
        if to_source(first) != to_source(second):
            return "varies", "two calls with the same arguments give different results"
        return None

    def _report(self, kind: str, arguments: Sequence[Any]) -> Misbehaviour:
        small = refuting.shrunk(self._claim.templates, arguments, lambda values: kind in (self._problem(values) or ()))
        problem = self._problem(small) or (kind, "two calls with the same arguments give different results")
        return Misbehaviour(kind, problem[1], tuple(map(self._spell, small)))  # type: ignore[arg-type]

    def sampled(self, sampler: Sampler) -> Iterator[Misbehaviour]:
        seen = set()
        for arguments in refuting.samples(self._claim, sampler, _SAMPLES):
            try:
                with time_limit(SLOWEST_CALL):
                    problem = self._problem(arguments)
            except OutOfTime:
                yield Misbehaviour(
                    "hangs", f"it ran for more than {SLOWEST_CALL:g} s", tuple(map(self._spell, arguments))
                )
                return
            if problem and problem[0] not in seen:
                seen.add(problem[0])
                yield self._report(problem[0], arguments)

    def raising(self) -> Misbehaviour | None:
        """An input on which it raises, from the solver."""
        for arguments in proving.candidates(self._claim, raising=True):
            if "raises" in (self._problem(arguments) or ()):
                return self._report("raises", arguments)
        return None
