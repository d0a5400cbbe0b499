"""SMT terms as shared, immutable Python objects. The constructors fold constants; equal terms are identical."""

import functools
import itertools
import operator
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Any, Literal

Sort = Literal["Bool", "Int", "Real", "String", "Float64"]

_NOTHING: frozenset["Term"] = frozenset()


@dataclass(frozen=True, eq=False, slots=True)
class Symbol:
    """An uninterpreted function. Each instance is a new one; `hint` only makes the printed query readable.

    `axioms` are closed formulas that define it. They join every query that mentions it.
    """

    hint: str
    sort: Sort
    axioms: list["Term"] = field(default_factory=list, repr=False)

    def __call__(self, *arguments: "Term") -> "Term":
        return node("apply", self.sort, arguments, self)


class Term:
    """`payload` is a constant's value, an application's Symbol, or the variables that a quantifier binds."""

    __slots__ = ("__weakref__", "args", "free", "op", "payload", "quantified", "sort")

    def __init__(self, op: str, sort: Sort, args: tuple["Term", ...], payload: Any) -> None:
        self.op, self.sort, self.args, self.payload = op, sort, args, payload
        free, quantified = _NOTHING, op == "forall"
        for arg in args:
            quantified = quantified or arg.quantified
            if (inner := arg.free) and inner is not free:
                free = inner if free <= inner else free if inner <= free else free | inner
        self.quantified: bool = quantified
        self.free: frozenset[Term] = free.difference(payload) if op == "forall" else free

    @property
    def constant(self) -> bool:
        return self.op == "const"

    def __bool__(self) -> bool:
        raise TypeError("a term has no truth value; compare it with TRUE or FALSE")

    def __invert__(self) -> "Term":
        return not_(self)

    def __and__(self, other: "Term") -> "Term":
        return _junction("and", TRUE, FALSE, (self, other))

    def __or__(self, other: "Term") -> "Term":
        return _junction("or", FALSE, TRUE, (self, other))


# Weak references with no callbacks, which cost far less than a WeakValueDictionary's. `_sweep` drops the dead ones.
_shared: dict[tuple[Any, ...], weakref.ref[Term]] = {}
_next_sweep = _FIRST_SWEEP = 200_000


def _sweep() -> None:
    """A dead term's key still holds its arguments. They are older, so going from the newest frees them in one pass."""
    global _next_sweep
    keys = list(_shared)
    while keys:
        if (held := _shared.get(key := keys.pop())) is not None and held() is None:
            del _shared[key]
    _next_sweep = max(_FIRST_SWEEP, 2 * len(_shared))


def node(op: str, sort: Sort, args: tuple[Term, ...], payload: Any = None) -> Term:
    """The term `(op args...)`, with no folding."""
    key = (op, sort, args, payload)
    held = _shared.get(key)
    if held is None or (term := held()) is None:
        if len(_shared) > _next_sweep:
            _sweep()
        _shared[key] = weakref.ref(term := Term(op, sort, args, payload))
    return term


def const(sort: Sort, value: Any) -> Term:
    return node("const", sort, (), value)


TRUE, FALSE = const("Bool", True), const("Bool", False)


def boolean(value: bool) -> Term:
    return TRUE if value else FALSE


def integer(value: int) -> Term:
    return const("Int", int(value))


def real(value: Fraction | float) -> Term:
    return const("Real", Fraction(value))


ZERO, ONE = integer(0), integer(1)


def fresh(hint: str, sort: Sort) -> Term:
    return Symbol(hint, sort)()


_serial = itertools.count()


def variable(hint: str, sort: Sort) -> Term:
    """A new variable for a quantifier to bind."""
    term = Term("var", sort, (), (next(_serial), hint))
    term.free = frozenset((term,))
    return term


def free_variables(term: Term) -> list[Term]:
    """In order of creation, which unlike the order of the set is the same on every run."""
    return sorted(term.free, key=lambda variable: variable.payload)


def not_(term: Term) -> Term:
    if term.op == "const":
        return TRUE if term is FALSE else FALSE
    return term.args[0] if term.op == "not" else node("not", "Bool", (term,))


def _junction(op: str, unit: Term, zero: Term, terms: Iterable[Term]) -> Term:
    kept: dict[Term, None] = {}
    for term in terms:
        if term is zero:
            return zero
        if term is not unit:
            kept[term] = None
    if len(kept) < 2:
        return next(iter(kept), unit)
    for term in kept:
        if term.op == "not" and term.args[0] in kept:
            return zero
    return node(op, "Bool", tuple(kept))


def all_of(terms: Iterable[Term]) -> Term:
    return _junction("and", TRUE, FALSE, terms)


def any_of(terms: Iterable[Term]) -> Term:
    return _junction("or", FALSE, TRUE, terms)


def implies(premise: Term, conclusion: Term) -> Term:
    return ~premise | conclusion


def clash(one: Term, other: Term) -> bool:
    """Whether their forms alone show that they cannot both hold."""
    mine = _implied(one, True)
    return any((term, not value) in mine for term, value in _implied(other, True))


@functools.lru_cache(maxsize=4096)
def _implied(term: Term, value: bool) -> frozenset[tuple[Term, bool]]:
    """Truth values of its parts that follow from its own."""
    if term.op == "not":
        return _implied(term.args[0], not value)
    if term.op not in ("and", "or"):
        return frozenset([(term, value)])
    parts = [_implied(part, value) for part in term.args]
    return (frozenset.union if (term.op == "and") == value else frozenset.intersection)(*parts) | {(term, value)}


def ite(condition: Term, then: Term, otherwise: Term) -> Term:
    if condition is TRUE or then is otherwise:
        return then
    if condition is FALSE:
        return otherwise
    if then.sort == "Bool" and then.constant:
        return condition | otherwise if then is TRUE else ~condition & otherwise
    if then.sort == "Bool" and otherwise.constant:
        return ~condition | then if otherwise is TRUE else condition & then
    return node("ite", then.sort, (condition, then, otherwise))


def equal(left: Term, right: Term) -> Term:
    if left is right:
        return TRUE
    if left.constant:
        left, right = right, left
    if left.constant:
        return FALSE
    if right.constant and right.sort == "Bool":
        return left if right is TRUE else ~left
    return node("=", "Bool", (left, right))


def _compare(op: str, holds: Callable[[Any, Any], bool], left: Term, right: Term) -> Term:
    if left.constant and right.constant:
        return boolean(holds(left.payload, right.payload))
    return boolean(op == "<=") if left is right else node(op, "Bool", (left, right))


def less(left: Term, right: Term) -> Term:
    return _compare("<", operator.lt, left, right)


def at_most(left: Term, right: Term) -> Term:
    return _compare("<=", operator.le, left, right)


def total(terms: Iterable[Term]) -> Term:
    """The sum of integer terms, or of real ones."""
    terms = tuple(terms)
    if terms and terms[0].sort == "Real":
        return node("+", "Real", terms)
    known = sum(term.payload for term in terms if term.constant)
    rest = tuple(term for term in terms if not term.constant) + ((integer(known),) if known else ())
    return node("+", "Int", rest) if len(rest) > 1 else next(iter(rest), ZERO)


def negated(term: Term) -> Term:
    return const(term.sort, -term.payload) if term.constant else node("-", term.sort, (term,))


def plus(left: Term, right: Term) -> Term:
    return total((left, right))


def minus(left: Term, right: Term) -> Term:
    return total((left, negated(right)))


def count(conditions: Iterable[Term]) -> Term:
    return total(ite(condition, ONE, ZERO) for condition in conditions)


def few_of(conditions: Sequence[Term], limit: int) -> Term:
    """At most `limit` of the conditions hold, as Z3's own cardinality constraint."""
    return TRUE if len(conditions) <= limit else node(f"(_ at-most {limit})", "Bool", tuple(conditions))


def for_all(variables: Sequence[Term], body: Term) -> Term:
    used = tuple(variable for variable in variables if variable in body.free)
    return node("forall", "Bool", (body,), used) if used else body


def exists(variables: Sequence[Term], body: Term) -> Term:
    return ~for_all(variables, ~body)


_REBUILD: dict[str, Callable[..., Term]] = {
    "not": not_,
    "and": lambda *args: _junction("and", TRUE, FALSE, args),
    "or": lambda *args: _junction("or", FALSE, TRUE, args),
    "ite": ite,
    "=": equal,
    "<": less,
    "<=": at_most,
    "+": lambda *args: total(args),
}


class Substitution:
    """Replaces free variables, or terms that have some, renaming any bound one that would capture a replacement."""

    def __init__(self, mapping: Mapping[Term, Term]) -> None:
        self.variables = _NOTHING.union(*(term.free for term in mapping))
        self.introduced = _NOTHING.union(*(term.free for term in mapping.values()))
        self._mapping = mapping
        self._done = {variable: variable for variable in self.variables} | dict(mapping)

    def _under(self, quantified: Term) -> Term:
        bound = quantified.payload
        if self.variables.isdisjoint(bound) and self.introduced.isdisjoint(bound):
            return for_all(bound, self(quantified.args[0]))
        new = {old: variable(old.payload[1], old.sort) for old in bound}
        return for_all(tuple(new.values()), Substitution({**self._mapping, **new})(quantified.args[0]))

    def __call__(self, term: Term) -> Term:
        if self.variables.isdisjoint(term.free):
            return term
        return self._done[term] if term in self._done else self._replaced(term)

    def _replaced(self, term: Term) -> Term:
        done, untouched = self._done, self.variables.isdisjoint
        if term.op == "forall":
            result = self._under(term)
        else:
            args = []
            for arg in term.args:
                args.append(done[arg] if arg in done else arg if untouched(arg.free) else self._replaced(arg))
            rebuild = _REBUILD.get(term.op)
            result = rebuild(*args) if rebuild else node(term.op, term.sort, tuple(args), term.payload)
        done[term] = result
        return result


def with_axioms(assertions: Iterable[Term]) -> list[Term]:
    """The assertions with their free variables bound existentially, after the axioms of all that they mention."""
    closed = list(assertions)
    if any(term.free for term in closed):
        whole = all_of(closed)
        closed = [Substitution({v: fresh(v.payload[1], v.sort) for v in free_variables(whole)})(whole)]
    axioms: dict[Term, None] = {}
    seen: set[Term] = set()
    batch = closed
    while batch:
        symbols = dict.fromkeys(term.payload for term in subterms(batch, seen) if term.op == "apply")
        batch = [axiom for symbol in symbols for axiom in symbol.axioms if axiom not in axioms]
        axioms.update(dict.fromkeys(batch))
    return [*axioms, *closed]


def subterms(roots: Iterable[Term], seen: set[Term] | None = None) -> list[Term]:
    """Each distinct subterm that is not in `seen`, arguments first. They are added to `seen`."""
    seen = set() if seen is None else seen
    ordered: list[Term] = []
    parents: list[Term] = []
    pending = [iter(roots)]
    while True:
        for term in pending[-1]:
            if term not in seen:
                seen.add(term)
                if term.args:
                    parents.append(term)
                    pending.append(iter(term.args))
                    break
                ordered.append(term)
        else:
            if not parents:
                return ordered
            pending.pop()
            ordered.append(parents.pop())
