"""Find values that break a claim, by running the real function."""

import contextlib
import copy
import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from lockstep_smt.algebra.laws import proving
from lockstep_smt.algebra.laws.claims import Claim
from lockstep_smt.algebra.laws.sampling import CannotSample, Sampler, mapped, smaller, smaller_together
from lockstep_smt.model.templates import Hole, filled, holes_in
from lockstep_smt.model.values import to_source
from lockstep_smt.notation.literals import conforms
from lockstep_smt.replay.folds import ReducerFailed, guarded_call

_SHRINK_TRIES = 3_000
_IMMUTABLE = frozenset([int, float, str, bool, type(None)])


def copied(value: Any) -> Any:
    """`deepcopy`, with a short cut for the flat values that most trials use."""
    if (cls := type(value)) in _IMMUTABLE:
        return value
    if cls in (list, set, dict) and _IMMUTABLE.issuperset(
        map(type, (*value, *value.values()) if cls is dict else value)
    ):
        return value.copy()
    return copy.deepcopy(value)


def call(function: Callable[..., Any], *arguments: Any) -> Any:
    return guarded_call(function, *map(copied, arguments))


@dataclass(frozen=True)
class Trial:
    """`values` fill the claim's templates. `sides` is None if a premise is false or the code raised."""

    values: tuple[Any, ...]
    sides: tuple[Any, Any] | None
    differs: bool = False


def run(claim: Claim, fillings: Sequence[Any]) -> Trial:
    remaining = iter(fillings)
    values = tuple(filled(template, lambda _: next(remaining)) for template in claim.templates)
    try:
        # Premises are our own predicates, which change nothing.
        if not all(claim.premises(guarded_call, *values)):
            return Trial(values, None)
        sides = claim.sides(call, *values)
        return Trial(values, sides, not guarded_call(_EQUALITIES[claim.up_to], *sides))
    except ReducerFailed:
        return Trial(values, None)


def _shuffled(left: Any, right: Any) -> bool:
    if isinstance(left, list) and isinstance(right, list):
        return sorted(map(to_source, left)) == sorted(map(to_source, right))
    if isinstance(left, dict) and isinstance(right, dict):
        return left.keys() == right.keys() and all(_shuffled(item, right[key]) for key, item in left.items())
    return bool(left == right)


_EQUALITIES: dict[str | None, Callable[[Any, Any], bool]] = {
    None: lambda left, right: bool(left == right),
    "order": _shuffled,
    "rounding": lambda *_: True,
}


def breaks(claim: Claim, fillings: Sequence[Any]) -> bool:
    """The sides differ, and do so repeatably: a clock or a random id makes them differ in any order."""
    trial = run(claim, fillings)
    return trial.differs and all(run(claim, fillings).sides == trial.sides for _ in range(2))


def holes_of(claim: Claim) -> list[Hole]:
    return [hole for template in claim.templates for hole in holes_in(template)]


def samples(claim: Claim, sampler: Sampler, count: int) -> Iterator[list[Any]]:
    holes = holes_of(claim)
    for number in range(count if holes else 1):
        sampler.large = number % 8 == 7
        try:
            yield [sampler.fill(hole) for hole in holes]
        except CannotSample:
            continue


def first_witness(claim: Claim, fillings: Iterable[Sequence[Any]]) -> Trial | None:
    """The first of the fillings that breaks the claim, shrunk."""
    found = next((values for values in fillings if breaks(claim, values)), None)
    return None if found is None else run(claim, shrunk(holes_of(claim), found, lambda values: breaks(claim, values)))


def search(claim: Claim, sampler: Sampler, count: int) -> Trial | None:
    """Sampling finds most witnesses. The solver finds those that need an exact threshold, tie or rounding."""
    guesses = samples(claim, sampler, count), _with_cents(claim, sampler, count), proving.candidates(claim)
    return first_witness(claim, itertools.chain(*guesses))


def _with_cents(claim: Claim, sampler: Sampler, count: int) -> Iterator[list[Any]]:
    """Most amounts are not exact in binary, so they show a rounding long before the solver would."""
    changed = []

    def amount(scalar: Any) -> Any:
        if type(scalar) is not float:
            return scalar
        changed.append(scalar)
        return sampler.random.randrange(1, 10 ** sampler.random.randint(2, 4)) / 100

    for values in samples(claim, sampler, count):
        with contextlib.suppress(Exception):  # A user's class may refuse them.
            changed.clear()
            values = [mapped(value, amount) for value in values]
            if changed:
                yield values


def shrunk(holes: Sequence[Hole], values: Sequence[Any], still_fails: Callable[[list[Any]], bool]) -> list[Any]:
    values, tries = list(values), iter(range(_SHRINK_TRIES))
    progress = True
    while progress:
        progress = False
        for place, hole in enumerate(holes):
            checkable = conforms(values[place], hole.type)
            for simpler, _ in zip(smaller(values[place]), tries, strict=False):
                allowed = (not checkable or conforms(simpler, hole.type)) and not (hole.nonnegative and simpler < 0)
                if allowed and still_fails(attempt := [*values[:place], simpler, *values[place + 1 :]]):
                    values, progress = attempt, True
                    break
        # What `conforms` cannot check might leave its type unnoticed.
        for attempt, _ in zip(() if progress else smaller_together(values), tries, strict=False):
            if all(map(_fits, attempt, holes)) and still_fails(attempt):
                values, progress = attempt, True
                break
    return values


def _fits(value: Any, hole: Hole) -> bool:
    return conforms(value, hole.type) and not (hole.nonnegative and value < 0)
