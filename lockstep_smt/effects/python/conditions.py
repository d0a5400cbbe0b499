"""Truth, comparison and membership."""

from __future__ import annotations

import contextlib
import operator
from collections.abc import Callable, KeysView
from enum import Enum
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain import loaded, terms
from lockstep_smt.effects.domain.guards import ALWAYS, NEVER, Guard
from lockstep_smt.effects.domain.names import Obj, Term
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import (
    ABSENT,
    NOTHING,
    Atom,
    Const,
    Opaque,
    Ref,
    Value,
    boolean,
    constant,
    value_of,
)
from lockstep_smt.effects.python.arguments import given
from lockstep_smt.effects.python.code import user_method
from lockstep_smt.effects.python.iteration import elements, iterate
from lockstep_smt.effects.python.lookups import field, lookup, shape_of
from lockstep_smt.effects.python.questions import asked, exclusive
from lockstep_smt.effects.python.reading import inspect, is_changed, is_sequence, read, term_of, told_by_identity

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_NUMBERS = (int, float, bool)
_FOLDS: dict[str, Callable[[Any, Any], Any]] = {
    "==": operator.eq,
    "<": operator.lt,
    ">": operator.gt,
    "<=": operator.le,
    ">=": operator.ge,
}
_MIRRORED = {"==": "==", "<": ">", ">": "<", "<=": ">=", ">=": "<="}
_OPPOSITE = {"<=": ">", ">=": "<"}
_MOST_PAIRS = 256


def is_untyped(obj: Obj) -> bool:
    """It may really be a scalar."""
    return obj.cls is None and obj.kind != "variable"


def is_container(obj: Obj) -> bool:
    return loaded.is_subclass(obj.cls, dict, *loaded.SEQUENCES, *loaded.SETS) and obj.kind != "variable"


def guards_of(vm: Machine, truth: Value) -> tuple[Guard, Guard]:
    """When a Boolean is true, and when it is false."""
    found = dict(truth.options)
    return exclusive(vm, found.get(Const(True, bool), NEVER), found.get(Const(False, bool), NEVER))


def negated(truth: Value) -> Value:
    return truth._replace(options=tuple((Const(not atom[0], bool), guard) for atom, guard in truth.options))


def presence(vm: Machine, value: Value) -> Value:
    """Whether it is not ABSENT."""
    return vm.mapped(value, lambda atom: Const(atom is not ABSENT, bool))._replace(order=0)


def size_deps(vm: Machine, ref: Ref) -> int:
    return shape_of(vm.open(ref.obj)[1]) | read(vm, ref, ANY_KEY, "size")


def stable_term(vm: Machine, ref: Ref) -> Term | None:
    """Its term, for a question about its own entries only."""
    obj, cell = vm.open(ref.obj)
    if obj.age == "shared":
        return None if is_changed(vm, obj) else ref.term
    copied = {base.term for base in cell.base.refs}
    return copied.pop() if len(copied) == 1 and not (cell.fields or cell.rest.options) and obj.age == "young" else None


def _truth_of_object(vm: Machine, ref: Ref, alone: bool) -> Value:
    """Unless it is `alone`, its term is asked about, so that all the objects that a channel may hold answer alike."""
    obj, cell = vm.open(ref.obj)
    for name in ("__bool__", "__len__"):
        if user_method(vm, obj.cls, name):
            return truth(vm, vm.call_method(value_of(ref), name, given()))
    if obj.cls is KeysView:
        return truth(vm, field(vm, value_of(ref), 0))
    if not (is_container(obj) or is_untyped(obj)):
        sized = hasattr(obj.cls, "__len__") or hasattr(obj.cls, "__bool__")
        return vm.unknown_truth(read(vm, ref, ANY_KEY, "value")) if sized and obj.kind != "variable" else constant(True)
    deps, entries = size_deps(vm, ref), [v for key, v in cell.fields.items() if key is not loaded.Factory.KEY]
    if not alone and (term := stable_term(vm, ref)) is not None:
        return asked(vm, "truthy", term, None, deps)
    if any(not value.may_be_absent for value in entries) and obj not in vm.world.removed and not is_untyped(obj):
        return constant(True)
    if cell.rest.options or cell.base.options or obj.kind not in ("made", "live") or (obj.age != "young" and entries):
        return asked(vm, "truthy", stable_term(vm, ref), None, deps)
    some, none = NEVER, ALWAYS
    for value in entries:
        there, absent = guards_of(vm, presence(vm, value))
        some, none = vm.guards.either(some, there), vm.guards.both(none, absent)
    return boolean(some, none, deps)


def truth(vm: Machine, value: Value) -> Value:
    found = []
    for atom, guard in value.options:
        if type(atom) is Ref:
            part = _truth_of_object(vm, atom, len(value.refs) == 1)
        elif type(atom) is Const and not (isinstance(atom.value, Enum) and user_method(vm, atom.cls, "__bool__")):
            part = constant(bool(atom.value))
        else:
            part = asked(vm, "truthy", getattr(atom, "term", None))
        found.append(vm.under(part, guard))
    return vm.join(*found).on(value.deps) if found else vm.unknown_truth(value.deps)


def _are_unlike(one: type, other: type) -> bool:
    """Whether no value of one class equals one of the other."""
    if one in _NUMBERS and other in _NUMBERS:
        return False
    plain = (*_NUMBERS, str, bytes, type(None))
    return one is not other and (type(None) in (one, other) or (one in plain and other in plain))


def _against_constant(vm: Machine, op: str, atom: Opaque | Ref, other: Const) -> Value | None:
    if type(atom) is Opaque:
        if op == "==" and _are_unlike(atom.cls, other.cls):
            return constant(False)
        if (
            atom.nonnegative
            and other.cls is int
            and ((op == "<" and other.value <= 0) or (op == ">=" and other.value <= 0))
        ):
            return constant(op == ">=")
    elif not is_untyped(atom.obj):
        plain = is_container(atom.obj) and not user_method(vm, atom.obj.cls, "__eq__")
        return constant(False) if op == "==" and plain else None
    if op in _OPPOSITE and other.cls in (int, float, str):
        return negated(asked(vm, _OPPOSITE[op], atom.term, other.value))
    return None if op in _OPPOSITE else asked(vm, op, atom.term, other.value)


def _compared(vm: Machine, op: str, one: Atom, other: Atom) -> Value | None:
    if type(one) is Const and type(other) is Const:
        if not any(
            user_method(vm, atom.cls, name)
            for atom in (one, other)
            for name in ("__eq__", "__lt__", "__gt__", "__le__", "__ge__")
        ):
            with contextlib.suppress(TypeError):
                return constant(bool(_FOLDS[op](one.value, other.value)))
        return None
    if type(one) is Const:
        assert type(other) is not Const
        return _against_constant(vm, _MIRRORED[op], other, one)
    return _against_constant(vm, op, one, other) if type(other) is Const else None


def _pairwise(
    vm: Machine, left: Value, right: Value, rule: Callable[[Atom, Atom], Value | None], otherwise: Callable[[], Value]
) -> Value:
    if len(left.options) * len(right.options) > _MOST_PAIRS:
        return otherwise()
    found, rest = [], NEVER
    for one, first in left.options:
        for other, second in right.options:
            if (both := vm.guards.both(first, second)) != NEVER and (part := rule(one, other)) is not None:
                found.append(vm.under(part, both))
            else:
                rest = vm.guards.either(rest, both)
    return vm.join(*found, *([vm.under(otherwise(), rest)] if rest or not found else [])).on(left.deps | right.deps)


def compare(vm: Machine, op: str, left: Value, right: Value) -> Value:
    def whole() -> Value:
        seen = inspect(vm, left, right, mode="compared")
        parts = [terms.exact(term_of(vm, side)) for side in (left, right)]
        return asked(vm, "truthy", terms.applied(vm.names, op, *parts) if seen.stable else None, None, seen.deps)

    if op != "==":
        mixed = any(NOTHING in side.atoms for side in (left, right))
        vm.may_fail(left.deps | right.deps if mixed else 0)
    return _pairwise(vm, left, right, lambda one, other: _compared(vm, op, one, other), whole)


def _is_singleton(atom: Atom) -> bool:
    return type(atom) is Const and (atom.cls in (type(None), bool, type(...)) or isinstance(atom.value, Enum))


def identical(vm: Machine, left: Value, right: Value) -> Value:
    def rule(one: Atom, other: Atom) -> Value | None:
        one, other = (other, one) if _is_singleton(one) else (one, other)
        if _is_singleton(other):
            if type(one) is Const:
                return constant(one == other)
            if type(one) is Opaque or not is_untyped(one.obj):
                return constant(False)
            return asked(vm, "==", one.term) if other == NOTHING else None
        if type(one) is Ref and type(other) is Ref and one.obj.kind == other.obj.kind == "live":
            return constant(one.obj == other.obj)
        if type(one) is Ref and type(other) is Ref:
            told_by_identity(vm, (one.obj, other.obj))
        return None

    return _pairwise(vm, left, right, rule, lambda: vm.unknown_truth(0))


def _among(vm: Machine, item: Value, container: Value) -> Value:
    """Which order a list has makes no difference to this."""
    found = iterate(vm, container._replace(order=0), at_once=True)
    if found.entries is not None and len(found.entries) <= 16:
        some, none, deps = NEVER, ALWAYS, item.deps | found.shape
        for entry in found.entries:
            equal = vm.join(
                compare(vm, "==", item, entry.present),
                negated(presence(vm, entry))
                .where(lambda a: a[0] is True)
                ._replace(options=tuple((Const(False, bool), g) for a, g in entry.options if a is ABSENT)),
            )
            true, false = guards_of(vm, equal)
            some, none, deps = vm.guards.either(some, true), vm.guards.both(none, false), deps | equal.deps
        return boolean(some, none, deps)
    held, found = elements(vm, container._replace(order=0))
    seen = inspect(vm, item, held._replace(order=container.order & vm.names.mask("state", "nested")), mode="compared")
    whole = {stable_term(vm, ref) for ref in container.refs}
    term = (
        terms.applied(vm.names, "in", terms.exact(term_of(vm, item)), whole.pop())
        if len(whole) == 1 and seen.stable
        else None
    )
    return asked(vm, "truthy", term, None, seen.deps | found.shape)


def contains(vm: Machine, item: Value, container: Value) -> Value:
    def group_of(atom: Atom) -> object:
        return (
            (id(atom.obj.cls), atom.obj.cls is KeysView and atom.obj.real)
            if type(atom) is Ref
            else type(atom) is Const and atom
        )

    def one(part: Value) -> Value:
        if not part.refs:
            if type(part.constant) is str and type(item.constant) is str:
                return constant(item.constant in part.constant)
            vm.may_fail(part.deps if NOTHING in part.atoms else 0)
            term = terms.applied(vm.names, "in", *(terms.exact(term_of(vm, each)) for each in (item, part)))
            return asked(vm, "truthy", term, None, inspect(vm, item).deps)
        obj = part.refs[0].obj
        if user_method(vm, obj.cls, "__contains__"):
            return truth(vm, vm.call_method(part, "__contains__", given(item)))
        if obj.cls is KeysView and obj.real == "keys":
            return contains(vm, item, field(vm, part, 0))
        if is_container(obj) and not is_sequence(obj):
            return presence(vm, lookup(vm, part, item, "has"))
        if obj.kind == "given" and obj.cls is None and not any(is_changed(vm, ref.obj) for ref in part.refs):
            term = terms.applied(vm.names, "in", terms.exact(term_of(vm, item)), term_of(vm, part))
            return asked(vm, "truthy", term, None, inspect(vm, item, part._replace(order=0), mode="compared").deps)
        if obj.kind in ("made", "live", "given") and (
            obj.cls is None or not hasattr(obj.cls, "__contains__") or is_sequence(obj) or obj.cls is KeysView
        ):
            return _among(vm, item, part)
        return truth(vm, vm.call_method(part, "__contains__", given(item)))

    return vm.each(container, group_of, one).on(item.deps)


def branch(vm: Machine, test: Value, then: Callable[[], Value | None], otherwise: Callable[[], Value | None]) -> Value:
    decided = truth(vm, test)
    true, false = guards_of(vm, decided)
    return vm.fork([(true, then), (false, otherwise)], decided.deps)


def or_else(vm: Machine, value: Value, otherwise: Callable[[], Value | None]) -> Value:
    """The value, or where it is ABSENT, what `otherwise` gives."""
    if not value.may_be_absent:
        return value
    return branch(vm, presence(vm, value), lambda: vm.here(value.present), otherwise)


def or_default(vm: Machine, value: Value, default: Value) -> Value:
    for atom, guard in value.options:
        if atom is ABSENT:
            return vm.join(value.present, vm.under(default, guard)).on(value.deps)
    return value
