"""Symbolic arguments: every value of a type, or for refutation every value of one small shape."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from enum import Flag
from typing import Any

from lockstep_smt.algebra.executor import keys, mappings, scalars, sequences
from lockstep_smt.algebra.executor.equality import Equality
from lockstep_smt.algebra.executor.merging import merge
from lockstep_smt.algebra.executor.signals import Unsupported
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
    Sym,
    Table,
    Value,
)
from lockstep_smt.model import types
from lockstep_smt.model.types import Type
from lockstep_smt.notation.annotations import plain_record
from lockstep_smt.notation.classes import is_named_tuple
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Solver
from lockstep_smt.smt.terms import Sort, Symbol, Term

_BY_IDENTITY: object = object.__eq__
_EQ_CLASS = Symbol("class_of", "Int")
_ITEM, _LENGTH = Symbol("item_of", "Int"), Symbol("size_of", "Int")


def opaque(identity: Term) -> Opaque:
    return Opaque(identity, _EQ_CLASS(identity))


@dataclass(frozen=True)
class Inputs:
    """Every assignment to the new symbols gives a value of the type, so no side constraint is needed.

    With `size`, containers have at most that many items, and floats are exact. `arguments` are the terms that the
    value is a function of: the index or key of each container around it.
    """

    text: Sort = "Real"
    size: int | None = None
    arguments: tuple[Term, ...] = ()

    def _term(self, hint: str, sort: Sort) -> Term:
        return Symbol(hint, sort)(*self.arguments)

    def _within(self, *variables: Term) -> "Inputs":
        return replace(self, arguments=(*self.arguments, *variables))

    def _one_of(self, hint: str, values: list[Value]) -> Value:
        options, none_yet = [], t.TRUE
        for value in values[:-1]:
            picked = self._term(f"{hint}_is", "Bool")
            options.append((none_yet & picked, value))
            none_yet &= ~picked
        return merge([*options, (none_yet, values[-1])])

    def value(self, type_: Type, hint: str) -> Value:
        match type_:
            case types.Scalar(cls):
                return self._scalar(cls, hint)
            case types.Choice(values):
                return self._one_of(hint, [Const(value) for value in values])
            case types.OneOf(members):
                return self._one_of(hint, [self.value(member, hint) for member in members])
            case types.TupleOf(items):
                return Items(tuple(self.value(item, hint) for item in items), tuple)
            case types.Record():
                return self._record(type_, hint)
            case types.ListOf(item, cls) if self.size is None:
                length = scalars.nonnegative(self._term(f"{hint}_length", "Int"))
                return sequences.by_index(length, lambda i: self._within(i).value(item, hint), cls, tag=object())
            case types.ListOf(item, cls):
                inner = replace(self, size=min(self.size or 0, 1))
                pool = tuple(inner.value(item, hint) for _ in range(self.size or 0))
                return self._one_of(hint, [Items(pool[:length], cls) for length in range(len(pool) + 1)])
            case types.SetOf() | types.DictOf():
                return self._map(type_, hint) if self.size is None else self._table(type_, hint, self.size)
            case types.Foreign():
                return self._foreign(type_, hint)
        return opaque(self._term(hint, "Int")) if self.size is None else self._scalar(int, hint)

    def _foreign(self, type_: types.Foreign, hint: str) -> Value:
        if record := plain_record(type_.hint):
            return self._record(record, hint)
        if isinstance(type_.hint, type) and issubclass(type_.hint, Flag):
            return self._one_of(hint, list(map(Const, keys.members_of(type_.hint))))
        if self.size is not None:
            raise Unsupported(f"values of `{type_}`")
        if any(type_.hint is cls for cls in (*scalars.EXACT, *scalars.ORDERED)):
            return self._scalar(type_.hint, hint)
        if getattr(type_.hint, "__eq__", None) is _BY_IDENTITY:
            raise Unsupported(f"values of `{type_}`, which are equal only to themselves")
        return opaque(self._term(hint, "Int"))

    def _scalar(self, cls: type, hint: str) -> Value:
        if cls is float and self.size is not None:
            term = self._term(hint, "Float64")
            unusable = t.node("fp.isNaN", "Bool", (term,)) | t.node("fp.isInfinite", "Bool", (term,))
            return Sym(float, t.ite(unusable, t.const("Float64", 0.0), term))
        term = self._term(hint, keys.sort_of(cls, self.text))
        return Sym(cls, scalars.nonnegative(term) if (cls, term.sort) == (str, "Real") else term)

    def _record(self, record: types.Record, hint: str) -> Value:
        fields = tuple((name, self.value(item, f"{hint}_{name}")) for name, item in record.fields)
        if record.kind == "namedtuple":
            return Items(tuple(item for _, item in fields), record.cls)
        if record.kind != "typeddict":
            return Obj(record.cls, fields)
        guards = {name: self._term(f"{hint}_has_{name}", "Bool") for name, _ in fields if name in record.optional}
        entries = tuple(Entry(guards.get(name, t.TRUE), Const(name), item) for name, item in fields)
        return Table(entries, ordered=self.size is not None)

    def _map(self, type_: types.SetOf | types.DictOf, hint: str) -> Map:
        declared = type_.item if isinstance(type_, types.SetOf) else type_.key
        key_type = keys.key_type(declared)
        variables = mappings.empty(key_type, self.text).part.variables
        inner = self._within(*variables)
        valid, key = keys.decode(key_type, iter(variables), self.text, t.ZERO)
        if isinstance(declared, types.Choice):
            valid &= t.any_of(Equality(self.text)(key, Const(value)) for value in declared.values)
        item = inner.value(type_.value, hint) if isinstance(type_, types.DictOf) else NONE
        rank = (inner._term(f"{hint}_order", "Int"), *mappings.tie_breaker(variables))
        part = Part(mappings.KEYS, variables, valid & inner._term(f"{hint}_has", "Bool"), item, rank)
        return Map(key_type, part, type_.cls)

    def _table(self, type_: types.SetOf | types.DictOf, hint: str, size: int) -> Table:
        inner, entries = replace(self, size=min(size, 1)), list[Entry]()
        for _ in range(size):
            key = inner.value(type_.item if isinstance(type_, types.SetOf) else type_.key, f"{hint}_key")
            new = t.all_of(~Equality(self.text)(key, entry.key) for entry in entries)
            value = inner.value(type_.value, hint) if isinstance(type_, types.DictOf) else NONE
            entries.append(Entry(self._term(f"{hint}_has", "Bool") & new, key, value))
        return Table(tuple(entries), type_.cls)


def as_list(value: Opaque) -> Value:
    """A value of any type that is known to be a list. Its identity settles its length and items."""

    def item(index: Term) -> Value:
        identity = _ITEM(value.identity, index)
        return opaque(identity)

    return sequences.by_index(scalars.nonnegative(_LENGTH(value.identity)), item, tag=value.identity)


def concrete(solver: Solver, value: Value) -> Any:
    """The Python value that a model gives to an input of bounded size."""
    decode: Callable[[Value], Any] = functools.partial(concrete, solver)
    match value:
        case Const(raw):
            return raw
        case Sym(_, term):
            return solver.value(term)
        case Alt(options):
            return decode(next(option for guard, option in options if solver.value(guard)))
        case Items(items, cls):
            return cls(*map(decode, items)) if is_named_tuple(cls) else cls(map(decode, items))
        case Table(entries, cls):
            return cls({decode(entry.key): decode(entry.value) for entry in entries if solver.value(entry.guard)})
        case Obj(cls, fields):
            return cls(**{name: decode(item) for name, item in fields})
    raise Unsupported("a value of unbounded size")
