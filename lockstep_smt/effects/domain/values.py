"""Abstract values: a set of guarded alternatives, with what the choice among them depends on."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable
from enum import Enum
from typing import Any, NamedTuple, TypeGuard, final

from lockstep_smt.effects.domain.guards import ALWAYS, NEVER, Guard, Guards
from lockstep_smt.effects.domain.names import Obj, Site, Term

_MOST_TEXTS, _MOST_NUMBERS, _MOST_TERMS = 64, 6, 4


@final
class Const(NamedTuple):
    """An immutable constant. `cls` tells 1 from True."""

    value: Any
    cls: type


@final
class Opaque(NamedTuple):
    """Any immutable value of the class."""

    cls: type
    term: Term | None = None
    nonnegative: bool = False


@final
class Ref(NamedTuple):
    """A reference to an object. If it is the `own` item of a loop, no other iteration has that object."""

    obj: Obj
    term: Term | None = None
    own: Site | None = None


Atom = Const | Opaque | Ref


class Missing(Enum):
    """No entry, attribute or binding."""

    ABSENT = "absent"


ABSENT = Const(Missing.ABSENT, Missing)
NOTHING = Const(None, type(None))


class Value(NamedTuple):
    """With no `options` there is no value: the path has ended.

    `deps` are the sources that can change it under `==`. `order` are those that can change only the order of its
    items or keys. `line` is where it was stored.
    """

    options: tuple[tuple[Atom, Guard], ...]
    deps: int = 0
    order: int = 0
    line: int = 0

    @property
    def atoms(self) -> list[Atom]:
        return [atom for atom, _ in self.options]

    @property
    def refs(self) -> list[Ref]:
        return [atom for atom, _ in self.options if type(atom) is Ref]

    @property
    def only(self) -> Atom | None:
        return self.options[0][0] if len(self.options) == 1 else None

    @property
    def constant(self) -> Any:
        """Its one constant value, or ABSENT's."""
        return atom.value if type(atom := self.only) is Const else Missing.ABSENT

    @property
    def may_be_absent(self) -> bool:
        return any(atom is ABSENT for atom, _ in self.options)

    @property
    def present(self) -> Value:
        return self.where(lambda atom: atom is not ABSENT)

    def where(self, keep: Callable[[Atom], bool]) -> Value:
        options = tuple(option for option in self.options if keep(option[0]))
        return self if len(options) == len(self.options) else Value(options, self.deps, self.order, self.line)

    def on(self, deps: int) -> Value:
        """The value, also depending on these."""
        return Value(self.options, self.deps | deps, self.order, self.line) if deps & ~self.deps else self

    def of_classes(self, *classes: type) -> bool:
        return bool(self.options) and all(type(atom) is not Ref and atom.cls in classes for atom, _ in self.options)


def value_of(atom: Atom, deps: int = 0, order: int = 0) -> Value:
    return Value(((atom, ALWAYS),), deps, order)


def constant(value: Any, deps: int = 0) -> Value:
    return value_of(Const(value, type(value)), deps)


def reference(obj: Obj, deps: int = 0) -> Value:
    return value_of(Ref(obj), deps)


def opaque(cls: type, deps: int = 0, term: Term | None = None) -> Value:
    return value_of(Opaque(cls, term), deps)


def boolean(true: Guard, false: Guard, deps: int = 0) -> Value:
    options = ((Const(True, bool), true), (Const(False, bool), false))
    return Value(tuple(option for option in options if option[1] != NEVER), deps)


BOTTOM = Value(())
NONE = value_of(NOTHING)
MISSING = value_of(ABSENT)


def deps_of(*values: Value) -> int:
    deps = 0
    for value in values:
        deps |= value.deps
    return deps


def class_of_scalar(atom: Atom) -> type:
    assert type(atom) is not Ref
    return atom.cls


def _vague(atom: Const | Opaque) -> Opaque:
    signed = atom.nonnegative if type(atom) is Opaque else atom.cls is int and atom[0] >= 0
    return Opaque(atom.cls, None, signed)


def _has_many_values(atom: Atom) -> TypeGuard[Const | Opaque]:
    return type(atom) is Opaque or (type(atom) is Const and atom.cls in (str, int, float, bytes))


def _limit(atom: Const | Opaque) -> int:
    return _MOST_TERMS if type(atom) is Opaque else _MOST_TEXTS if atom.cls is str else _MOST_NUMBERS


def gathered(guards: Guards, options: Iterable[tuple[Atom, Guard]]) -> tuple[tuple[Atom, Guard], ...]:
    """Each atom once. Too many scalars of one class become any value of it."""
    found: dict[Atom, Guard] = {}
    for atom, guard in options:
        if guard != NEVER:
            found[atom] = guards.either(found[atom], guard) if atom in found else guard
    if len(found) > _MOST_TERMS:
        groups: dict[tuple[type, type], list[Any]] = {}
        for atom in filter(_has_many_values, found):
            groups.setdefault((type(atom), atom.cls), []).append(atom)
        for group in (group for group in groups.values() if len(group) > _limit(group[0])):
            for atom in group:
                guard = found.pop(atom)
                found[_vague(atom)] = guards.either(found.get(_vague(atom), NEVER), guard)
    return tuple(found.items())


def join(guards: Guards, *values: Value) -> Value:
    values = tuple(value for value in values if value.options or value.deps)
    if len(values) < 2:
        return values[0] if values else BOTTOM
    deps = order = line = 0
    for value in values:
        deps, order, line = deps | value.deps, order | value.order, line or value.line
    return Value(gathered(guards, itertools.chain(*(value.options for value in values))), deps, order, line)


def under(guards: Guards, value: Value, guard: Guard) -> Value:
    """The value where the guard holds."""
    if guard == ALWAYS:
        return value
    options = ((atom, guards.both(own, guard)) for atom, own in value.options)
    return Value(tuple(option for option in options if option[1] != NEVER), value.deps, value.order, value.line)


def knowing(guards: Guards, value: Value, known: Guard) -> Value:
    """The value, simplified for use where `known` holds."""
    if known == ALWAYS or all(guard == ALWAYS for _, guard in value.options):
        return value
    options = tuple((atom, guards.given(guard, known)) for atom, guard in value.options if guards.meet(guard, known))
    return Value(options, value.deps, value.order, value.line)


def mapped(guards: Guards, value: Value, change: Callable[[Atom], Atom], forget: int = 0) -> Value:
    """`forget` is a mask of guards' variables."""
    options = tuple((change(atom), guards.forgetting(guard, forget)) for atom, guard in value.options)
    return value if options == value.options else value._replace(options=gathered(guards, options))


def without_term(atom: Atom) -> Atom:
    if type(atom) is Opaque and atom.term is not None:
        return Opaque(atom.cls, None, atom.nonnegative)
    return plain_ref(atom)


def plain_ref(atom: Atom) -> Atom:
    """A reference without its term, and as no loop's own."""
    return Ref(atom.obj) if type(atom) is Ref else atom


def vague(guards: Guards, value: Value) -> Value:
    """Without constants that could be counted up for ever, and without terms or guards."""
    return mapped(guards, value, lambda atom: _vague(atom) if _has_many_values(atom) else without_term(atom), -1)


def covers(guards: Guards, wide: Value, narrow: Value) -> bool:
    if wide is narrow:
        return True
    if narrow.deps & ~wide.deps or narrow.order & ~wide.order:
        return False
    held = dict(wide.options)
    for atom, guard in narrow.options:
        allowed = held.get(atom, NEVER)
        if allowed != ALWAYS and atom is not ABSENT:
            wider = [Ref(atom.obj)] if type(atom) is Ref else [_vague(atom), Opaque(atom.cls)]
            for each in wider:
                allowed = guards.either(allowed, held.get(each, NEVER))
        if guards.meet(guard, guards.negation(allowed)):
            return False
    return True
