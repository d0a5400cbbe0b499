"""When a task writes or jumps: Boolean formulas over the step's snapshot and over what cannot be known."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from lockstep_smt.model.graph import Location


@dataclass(frozen=True, slots=True)
class Test:
    """A test of the snapshot. `subject` is a pure Python expression with `{}` for the channel's value.

    Two subjects are unrelated unless they are the same text, or one is `len` of the other. "present" asks whether the
    channel has a value.
    """

    channel: str
    op: Literal["present", "truthy", "==", "<", ">"]
    constant: Any = None
    subject: str = "{}"


@dataclass(frozen=True, slots=True)
class Pick:
    """The task's choice number `choice`, an unknown function of what it read, comes out as `option` of `options`."""

    choice: int
    option: int = 1
    options: int = 2


@dataclass(frozen=True, slots=True)
class Doubt:
    """Something that could not be inferred. A proof must allow for it, but a counterexample may not rest on it."""

    number: int
    reason: str
    location: "Location | None" = field(default=None, compare=False)


@dataclass(frozen=True, slots=True)
class Not:
    part: "Condition"


@dataclass(frozen=True, slots=True)
class All:
    parts: tuple["Condition", ...]

    def __hash__(self) -> int:
        return _summary(self)[2]


Atom = Test | Pick | Doubt
Condition = bool | Atom | Not | All


def negation(condition: Condition) -> Condition:
    if isinstance(condition, bool):
        return not condition
    return condition.part if isinstance(condition, Not) else Not(condition)


def all_of(conditions: Iterable[Condition]) -> Condition:
    parts = dict.fromkeys(p for c in conditions for p in (c.parts if isinstance(c, All) else (c,)) if p is not True)
    if any(part is False or negation(part) in parts for part in parts):
        return False
    return All(tuple(parts)) if len(parts) > 1 else next(iter(parts), True)


def any_of(conditions: Iterable[Condition]) -> Condition:
    return negation(all_of(map(negation, conditions)))


# Formulas share their parts, so walking one as a tree is slow. Each is held here so that its id stays its own.
_summaries: dict[int, tuple[All, tuple[Atom, ...], int]] = {}
_MOST_REMEMBERED = 100_000


def _summary(formula: All) -> tuple[All, tuple[Atom, ...], int]:
    """With its atoms and its hash."""
    if (known := _summaries.get(id(formula))) is None:
        if len(_summaries) > _MOST_REMEMBERED:
            _summaries.clear()
        own = tuple(dict.fromkeys(atom for part in formula.parts for atom in atoms(part)))
        known = _summaries[id(formula)] = formula, own, hash(formula.parts)
    return known


def atoms(condition: Condition) -> Iterator[Atom]:
    """Each once."""
    while isinstance(condition, Not):
        condition = condition.part
    if not isinstance(condition, All):
        return iter(() if isinstance(condition, bool) else (condition,))
    return iter(_summary(condition)[1])


def holds(condition: Condition, answers: Mapping[Atom, bool]) -> bool:
    return condition is True or _truth(condition, answers, {})


def _truth(part: Condition, answers: Mapping[Atom, bool], known: dict[int, bool]) -> bool:
    if isinstance(part, Not):
        return not _truth(part.part, answers, known)
    if not isinstance(part, All):
        return part if isinstance(part, bool) else answers[part]
    if id(part) not in known:
        known[id(part)] = all(_truth(each, answers, known) for each in part.parts)
    return known[id(part)]


def can_hold(condition: Condition, budget: int = 12) -> bool:
    """False only if the formula contradicts itself. It splits on at most `budget` atoms in a row."""
    if isinstance(condition, bool) or not budget:
        return condition is not False
    atom = next(atoms(condition))
    return any(can_hold(_given(condition, atom, value), budget - 1) for value in (True, False))


def _given(condition: Condition, atom: Atom, value: bool) -> Condition:
    if isinstance(condition, Not):
        return negation(_given(condition.part, atom, value))
    if isinstance(condition, All):
        concerned = any(each == atom or _rivals(each, atom) for each in atoms(condition))
        return all_of(_given(part, atom, value) for part in condition.parts) if concerned else condition
    if condition == atom:
        return value
    return False if value and _rivals(condition, atom) else condition


def _rivals(one: Condition, other: Atom) -> bool:
    if isinstance(one, Pick) and isinstance(other, Pick):
        return one.choice == other.choice
    both_equalities = isinstance(one, Test) and isinstance(other, Test) and one.op == other.op == "=="
    return both_equalities and (one.channel, one.subject) == (other.channel, other.subject)  # type: ignore[union-attr]
