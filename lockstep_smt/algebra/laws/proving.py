"""Prove a claim for all values, or search small ones with the solver."""

import contextlib
import itertools
import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from lockstep_smt.algebra.executor import classes, mappings, records, scalars
from lockstep_smt.algebra.executor.equality import Equality
from lockstep_smt.algebra.executor.inputs import Inputs, concrete
from lockstep_smt.algebra.executor.machine import Machine
from lockstep_smt.algebra.executor.paths import Failure, TooManyPaths
from lockstep_smt.algebra.executor.signals import DeadPath, Impure, Raised, Unsupported
from lockstep_smt.algebra.executor.values import (
    NONE,
    Alt,
    Const,
    Entry,
    Items,
    Map,
    Obj,
    Opaque,
    Part,
    Seq,
    Table,
    Value,
    children,
    options_of,
    rebuilt,
)
from lockstep_smt.algebra.laws.claims import Claim
from lockstep_smt.model.graph import Location
from lockstep_smt.model.templates import Hole, holes_in
from lockstep_smt.model.types import members_of
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.quantifiers import is_impossible
from lockstep_smt.smt.solver import Solver, logged, one_context, rely_on, solve
from lockstep_smt.smt.terms import Sort, Term
from lockstep_smt.support.limits import deep_recursion

LIMIT = 15_000_000
SECONDS = 10
_FAILS = "Can the code raise, or leave the supported subset?"
SEARCHED_SIZES = (1, 2)
_SEARCH_PATHS = 1_000
_FAILURES_EXPLAINED = 6
_MOST_CASES = 27


@dataclass(frozen=True)
class Obstacle:
    """Why there is no proof. `kind` is "impure", "unmodelled", "raises", or "open" if the code itself was followed."""

    kind: str
    reason: str
    location: Location | None = None


class _Execution:
    """The claim's sides and premises as terms. With `limit`, it stops at unsupported code that may be reached."""

    def __init__(self, claim: Claim, text: Sort, size: int | None = None, limit: int | None = None) -> None:
        self._inputs, self._limit = Inputs(text, size), limit
        self.vm = vm = Machine(text, bounded=size is not None)
        vm.rounding, vm.hypothesis = claim.up_to != "rounding", claim.hypothesis
        if size is not None:
            vm.paths_left = _SEARCH_PATHS
        self.holes: list[Value] = []
        self._results: dict[tuple[int, ...], tuple[Value, Any, Any]] = {}
        values = [self._value(template, hint) for template, hint in zip(claim.templates, _hints(claim), strict=False)]
        vm.lists = any(map(_has_list, values))
        self.sides: tuple[Value, Value] | None = None
        with contextlib.suppress(DeadPath), deep_recursion():
            for premise in claim.premises(self._call, *values):
                vm.assume(vm.truth(premise))
            excluded = any(premise is t.FALSE for premise in vm.path)
            self.sides = (NONE, NONE) if excluded else claim.sides(self._call, *values)
        self.failing = t.any_of(failure.condition for failure in vm.failures)

    def _value(self, template: Any, hint: str) -> Value:
        if isinstance(template, Hole):
            self.holes.append(value := self._inputs.value(template.type, hint))
            if template.nonnegative and scalars.is_number(value):
                self.vm.assume(~scalars.less(value, Const(0)))
            return value
        if next(holes_in(template), None) is None:
            return self.vm.freeze(self.vm.adopt(template))
        if isinstance(template, dict):
            return Table(tuple(Entry(t.TRUE, self._value(k, hint), self._value(v, hint)) for k, v in template.items()))
        return Items(tuple(self._value(part, hint) for part in template), type(template))

    def _call(self, function: Callable[..., Any], *arguments: Value) -> Value:
        """A call that can be proved about is pure, so one with the very same arguments is not executed again."""
        if (key := (id(function), *map(id, arguments))) not in self._results:
            self._results[key] = self._executed(function, arguments), function, arguments
        return self._results[key][0]

    def _executed(self, function: Callable[..., Any], arguments: Sequence[Value]) -> Value:
        vm = self.vm
        if function is respelt:
            other = _respelt(vm, arguments[0])
            return other if _has_spellings(other) else arguments[0]
        earlier = len(vm.failures)
        given = vm.item_of_list if vm.hypothesis else vm.argument
        result = vm.merged(lambda: vm.result(vm.call(vm.adopt(function), list(map(given, arguments)))))
        unsupported = [failure.condition for failure in vm.failures[earlier:] if isinstance(failure.error, Unsupported)]
        with logged():
            if unsupported and self._limit and not is_impossible(_FAILS, [t.any_of(unsupported)], self._limit, SECONDS):
                raise DeadPath
        return result


def respelt(value: Any) -> Any:
    """In a proof, any value that is `==` to this one."""
    return value


def _respelt(vm: Machine, value: Value, variables: tuple[Term, ...] = ()) -> Value:
    def part_of(part: Part, is_map: bool) -> Part:
        inner = (*variables, *part.variables)
        rank = (t.Symbol("other_order", "Int")(*inner), *mappings.tie_breaker(part.variables)) if is_map else part.rank
        return replace(part, item=_respelt(vm, part.item, inner), rank=rank)

    match value:
        case Opaque():
            return replace(value, identity=t.Symbol("other_spelling", "Int")(value.identity, *variables))
        case Map():
            part = part_of(value.part, True)
            if value.cls is Counter:
                # A count of zero equals no count.
                count = mappings.count_at(part)
                listed = t.Symbol("zero_is_listed", "Bool")(*variables, *part.variables)
                part = replace(part, present=vm.truth(count) | listed, item=count)
            return replace(value, part=part)
        case Obj(cls, fields) if len(classes.compared_fields(cls)) < len(fields):
            raise Unsupported(f"`{cls.__name__}`, whose `==` ignores some of its fields")
        case Seq((part,)):
            return Seq((changed := part_of(part, False),), value.cls, value.length, changed)
        case Alt(options) if any(_confusable(vm, x, y) for (_, x), (_, y) in itertools.combinations(options, 2)):
            raise Unsupported("a union in which unlike values can be equal")
    return rebuilt(value, lambda item: _respelt(vm, item, variables))


def _has_spellings(value: Value) -> bool:
    return isinstance(value, Opaque | Map | Table) or any(map(_has_spellings, children(value)))


def _confusable(vm: Machine, one: Value, other: Value) -> bool:
    kinds = {type(side.value) if isinstance(side, Const) else getattr(side, "cls", None) for side in (one, other)}
    return len(kinds) > 1 and None not in kinds and vm.equal(one, other) is not t.FALSE


def _hints(claim: Claim) -> Iterator[str]:
    yield from "sabc" if len(claim.templates) < 5 else ()
    while True:
        yield "write"


def _has_list(value: Value) -> bool:
    return isinstance(value, Seq) or any(map(_has_list, children(value)))


def prove(claim: Claim, limit: int = LIMIT) -> Obstacle | None:
    """None if the claim is proved for all values, and the code neither raises nor leaves the model on any of them."""
    with one_context():
        obstacle, uses_text = _attempt(claim, "Real", limit)
    if obstacle is not None and uses_text and _attempt(claim, "String", limit // 10)[0] is None:
        return None
    return None if obstacle is None or (obstacle.kind == "open" and _holds_by_cases(claim, limit)) else obstacle


def _holds_by_cases(claim: Claim, limit: int) -> bool:
    """Each input as each member of its union in turn, which spares Z3 the alternatives inside every term."""
    options = [
        [replace(each, type=member) for member in members_of(each.type)] if isinstance(each, Hole) else [each]
        for each in claim.templates
    ]
    if not 1 < math.prod(map(len, options)) <= _MOST_CASES:
        return False
    with logged() as queries, one_context():
        holds = all(
            _attempt(replace(claim, templates=case), "Real", limit // 4)[0] is None
            for case in itertools.product(*options)
        )
    rely_on(queries if holds else [])
    return holds


def _attempt(claim: Claim, text: Sort, limit: int) -> tuple[Obstacle | None, bool]:
    """Also says whether text operations were left uninterpreted, so that exact strings may do better."""
    try:
        run = _Execution(claim, text, limit=limit)
        vm = run.vm
        if vm.aliased & vm.written_inside:
            return Obstacle("unmodelled", "it changes in place an object that may be shared between containers"), False
        same = (
            Equality(text, "shuffled" if claim.up_to == "order" else "sufficient")(*run.sides) if run.sides else t.FALSE
        )
        if run.sides and claim.within is not None:
            misfits = (
                guard for guard, option in options_of(run.sides[0]) if not records.fits(vm, option, claim.within)
            )
            same &= ~t.any_of(misfits)
    except Unsupported as error:
        return Obstacle("unmodelled", f"there is no model for {error}"), False
    except (TooManyPaths, RecursionError):
        return Obstacle("unmodelled", "the code has too many paths"), False
    except Exception as error:  # A fault of the executor must not stop the search for a witness.
        return Obstacle("unmodelled", f"the executor failed on this code ({type(error).__name__}: {error})"), False
    assertions = [*vm.path, ~same]
    with logged() as queries:
        # Failures carry their own premises: where a premise itself fails, its term means nothing.
        safe = run.sides is not None and is_impossible(_FAILS, [run.failing], limit, SECONDS)
        proved = safe and is_impossible(claim.question, assertions, limit, SECONDS)
    if proved:
        rely_on([*vm.side_conditions, *queries[run.failing is t.FALSE :]])
        return None, False
    symbols = {term.payload.hint for term in t.subterms([*assertions, run.failing]) if term.op == "apply"}
    uses_text = any(hint.startswith(("concat", "contains", "startswith", "endswith", "length")) for hint in symbols)
    return (None if safe else _explain(vm.failures)) or Obstacle(
        "open", "Z3 found no proof within its resource limit"
    ), uses_text


def _explain(failures: list[Failure]) -> Obstacle | None:
    """The first failure that is not ruled out."""
    causes: dict[tuple[type, str, Location | None], list[Failure]] = {}
    for failure in sorted(failures, key=lambda failure: not isinstance(failure.error, Impure)):
        causes.setdefault((type(failure.error), str(failure.error), failure.location), []).append(failure)
    for group in list(causes.values())[:_FAILURES_EXPLAINED]:
        with logged():
            if is_impossible("", [t.any_of(failure.condition for failure in group)], LIMIT // 50, SECONDS):
                continue
        error, location = group[0].error, group[0].location
        if isinstance(error, Raised):
            return Obstacle("raises", f"it may raise {getattr(error.kind, '__name__', '')}", location)
        if isinstance(error, Impure):
            return Obstacle("impure", f"it is not pure because of {error}", location)
        return Obstacle("unmodelled", f"there is no model for {error}", location)
    return None


def candidates(claim: Claim, raising: bool = False) -> Iterator[list[Any]]:
    """Values for the holes with which the sides may differ, or the code may raise. They still have to be run."""
    for size in SEARCHED_SIZES:
        try:
            run = _Execution(claim, "String", size)
            raises = t.any_of(f.condition for f in run.vm.failures if isinstance(f.error, Raised))
            goal = raises if raising else ~run.failing & ~run.vm.equal(*run.sides) if run.sides else t.FALSE
            with logged():
                solver = _solved([*run.vm.path, goal])
            found = None if solver is None else [concrete(solver, hole) for hole in run.holes]
        except Exception:  # Includes whatever the constructor of a user's class raises.
            return
        if found is not None:
            yield found
        if not any(map(children, run.holes)):
            return


def _solved(assertions: list[Term]) -> Solver | None:
    """Floats are solved by turning them into bits, which takes far more resources."""
    floats = any(term.sort == "Float64" for term in t.subterms(assertions))
    return solve("", t.with_axioms(assertions), LIMIT * 2 if floats else LIMIT // 50, SECONDS / (2 if floats else 10))
