"""Say when a refuted law does hold: the weakest condition on the writes, or weaker equality, that can be proved."""

import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lockstep_smt.algebra.laws import predicates, proving, refuting
from lockstep_smt.algebra.laws.claims import Call, Claim
from lockstep_smt.algebra.laws.clues import Clues
from lockstep_smt.algebra.laws.sampling import Sampler
from lockstep_smt.model import types
from lockstep_smt.model.types import Type
from lockstep_smt.notation.literals import conforms
from lockstep_smt.smt.solver import logged, one_context, rely_on

_SAMPLES = 120
_MOST_PROOFS = 4
_LIMIT = proving.LIMIT // 25
_AGREEING = [predicates.agree_unless_empty]
_WEAKER = {
    "order": "the results have the same items, in another order",
    "rounding": "the results differ only because of float rounding",
}


@dataclass(frozen=True)
class Condition:
    """A test of each write, or of each pair of writes."""

    text: str
    test: Callable[..., bool]
    arity: int = 1
    # It says little more than that the writes are equal, so it is offered last.
    trivial: bool = False


def _falsy(update: Type) -> str:
    return "None, empty or zero" if {types.NONE, types.ANY} & set(types.members_of(update)) else "empty or zero"


def _on_each(update: Type, clues: Clues) -> Iterator[Condition]:
    """Conditions that rule out a special value, such as a reset."""
    members = types.members_of(update)
    if types.NONE in members:
        yield Condition("no write is None", predicates.is_not_none)
    for member in members if len(set(members) - {types.NONE}) > 1 else ():
        if isinstance(member, types.ListOf | types.SetOf | types.DictOf | types.Scalar):
            yield Condition(f"every write is a {member.cls.__name__}", functools.partial(predicates.is_a, member.cls))
    for constant in [*clues.of_class(str), *clues.of_class(int)]:
        if conforms(constant, update):
            yield Condition(f"no write is {constant!r}", functools.partial(predicates.is_not, constant))
        elif any(conforms([constant], member) or conforms({constant}, member) for member in members):
            yield Condition(f"no write contains {constant!r}", functools.partial(predicates.lacks, constant))
    yield Condition(f"no write is {_falsy(update)}", predicates.is_truthy)
    if types.INT in members or types.FLOAT in members:
        yield Condition("no write is negative", predicates.is_not_negative)


def _fields(type_: Type) -> Sequence[str | int]:
    if isinstance(type_, types.Record):
        return [name for name, _ in type_.fields]
    return range(len(type_.items)) if isinstance(type_, types.TupleOf) else ()


def _on_pairs(update: Type) -> Iterator[Condition]:
    """The weakest come first."""
    for member in types.members_of(update):
        if member in (types.INT, types.FLOAT):
            yield Condition("the writes have the same sign", predicates.same_sign, 2)
        if isinstance(member, types.DictOf) or getattr(member, "optional", None):
            yield Condition("the writes agree on the keys that they share", predicates.agree_on_shared_keys, 2)
            yield Condition("the writes have no key in common", predicates.disjoint_keys, 2)
        for one, other in itertools.combinations(_fields(member) if 2 < len(_fields(member)) < 6 else (), 2):
            both = functools.partial(predicates.no_tie_on_both, one, other)
            yield Condition(f"different writes never tie on `({one}, {other})`", both, 2)
        for name in _fields(member):
            yield Condition(f"different writes never tie on `{name}`", functools.partial(predicates.no_tie, name), 2)
        if isinstance(member, types.Record):
            agree = functools.partial(predicates.fields_agree_unless_none, tuple(name for name, _ in member.fields))
            yield Condition("the writes agree on each field that is None in neither", agree, 2)
        for name in _fields(member.item) if isinstance(member, types.ListOf) else ():
            tied = functools.partial(predicates.no_tied_items, name)
            yield Condition(f"items of different writes never tie on `{name}`", tied, 2)
    if types.NONE in types.members_of(update):
        yield Condition("the writes are equal, or all but one are None", predicates.agree_unless_none, 2, trivial=True)
    yield Condition(
        f"the writes are equal, or all but one are {_falsy(update)}", predicates.agree_unless_empty, 2, trivial=True
    )


def _assuming(claim: Claim, conditions: Sequence[Condition], first_write: int) -> Claim:
    def premises(call: Call, *values: Any) -> Iterator[Any]:
        yield from claim.premises(call, *values)
        for condition in conditions:
            for writes in itertools.combinations(values[first_write:], condition.arity):
                yield call(condition.test, *writes)

    return replace(claim, premises=premises)


def _empty_values(member: Type) -> list[Any] | None:
    """All of its values that are false, if they are known."""
    if isinstance(member, types.Choice):
        return [value for value in member.values if not value]
    if isinstance(member, types.ListOf) or member == types.STR:
        return [member.cls()]  # type: ignore[union-attr]
    is_object = isinstance(member, types.Record) and not any(hasattr(member.cls, n) for n in ("__bool__", "__len__"))
    return [] if is_object else None


def _cases_of_agreeing(claim: Claim, update: Type) -> list[Claim] | None:
    """Of two lists one is empty, or they are equal. Each case is far easier than a premise that compares them."""
    members = types.members_of(update)
    empty = [_empty_values(member) for member in members]
    if not claim.symmetric or None in empty or not any(isinstance(member, types.ListOf) for member in members):
        return None

    def twice(part: Callable[..., Any]) -> Callable[..., Any]:
        return lambda call, *values: part(call, *values, call(proving.respelt, values[-1]))

    equal = replace(claim, templates=claim.templates[:-1], sides=twice(claim.sides), premises=twice(claim.premises))
    return [equal, *(replace(claim, templates=(*equal.templates, each)) for own in empty for each in own or ())]


def _mentions(type_: Type, wanted: Callable[[Type], bool]) -> bool:
    inner = [getattr(type_, name) for name in ("item", "value") if hasattr(type_, name)]
    inner += [
        *getattr(type_, "members", ()),
        *getattr(type_, "items", ()),
        *(f for _, f in getattr(type_, "fields", ())),
    ]
    return wanted(type_) or any(_mentions(part, wanted) for part in inner)


def _are_alike(writes: Sequence[Any]) -> bool:
    return len(writes) > 1 and len(set(map(repr, writes))) == 1


def weakenings(law: str, claim: Claim, update: Type, clues: Clues, witness: Sequence[Any]) -> tuple[str, ...]:
    """Each is proved. Samples first rule out conditions that fail, or that nothing interesting satisfies."""
    first_write = 0 if law in ("commutative", "associative", "self_idempotent") else 1
    fillings = [list(witness), *refuting.samples(claim, Sampler(clues), _SAMPLES)]
    trials = [refuting.run(claim, filling) for filling in fillings]
    alike = {place for place, trial in enumerate(trials) if _are_alike(trial.values[first_write:])}
    budget = iter(range(_MOST_PROOFS))

    @functools.cache
    def admitted(condition: Condition) -> frozenset[int]:
        only = replace(_assuming(claim, [condition], first_write), sides=lambda *_: (None, None))
        return frozenset(place for place, filling in enumerate(fillings) if refuting.run(only, filling).sides)

    def holds(conditions: Sequence[Condition], base: Claim, failing: set[int]) -> bool:
        if conditions and refuting.run(_assuming(base, conditions, first_write), fillings[min(failing)]).differs:
            return False
        allowed = frozenset(range(len(trials))).intersection(*map(admitted, conditions))
        if len(allowed) < 3 or allowed <= alike or allowed & failing or next(budget, None) is None:
            return False
        cases = _cases_of_agreeing(base, update) if [each.test for each in conditions] == _AGREEING else None
        with logged() as queries, one_context():
            obstacles = (proving.prove(each, _LIMIT) for each in cases or [_assuming(base, conditions, first_write)])
            obstacle = next(filter(None, obstacles), None)
        rely_on(() if obstacle else queries)
        if obstacle is not None and obstacle.kind == "unmodelled":
            next(budget, None)
        return obstacle is None

    each = list(_on_each(update, clues))
    pairs = list(_on_pairs(update)) if len(claim.templates) - first_write > 1 else []
    trivial = [[condition] for condition in pairs if condition.trivial]
    specific = [condition for condition in pairs if not condition.trivial]
    options = [*([c] for c in (*specific, *each)), *([e, p] for e in each for p in specific)]
    failing = {place for place, trial in enumerate(trials) if trial.differs}
    found = []
    for up_to, applies in (("order", lambda t: isinstance(t, types.ListOf)), ("rounding", lambda t: t == types.FLOAT)):
        if any(_mentions(hole.type, applies) for hole in refuting.holes_of(claim)) and law != "idempotent":
            weaker = replace(claim, up_to=up_to)  # type: ignore[arg-type]
            still = {place for place in failing if refuting.run(weaker, fillings[place]).differs}
            chosen = next((c for c in ([[e] for e in each] if still else [[]]) if holds(c, weaker, still)), None)
            if chosen is not None:
                found.append(", ".join([*(f"if {condition.text}" for condition in chosen), _WEAKER[up_to]]))
    chosen = next((c for c in options + ([] if found else trivial) if holds(c, claim, failing)), None)
    return (*([f"it holds if {' and '.join(condition.text for condition in chosen)}"] if chosen else []), *found)
