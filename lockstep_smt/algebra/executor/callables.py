"""Symbolic values that are not data: functions, iterators and variable scopes."""

import functools
import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from lockstep_smt.algebra.executor.signals import Unsupported
from lockstep_smt.algebra.executor.values import NONE, Const, Entry, Ref, Table, Value
from lockstep_smt.notation.source import FunctionNode
from lockstep_smt.smt import terms as t

Visitor = Callable[[Value], object]
Keywords = Mapping[str, Value]


@dataclass(frozen=True, eq=False)
class Missing(Value):
    """The value of a variable that must not be read."""

    reason: str


UNBOUND = Missing("reading a variable that may be unassigned")
FROM_A_LOOP = Missing("reading a variable after a loop of any length assigned it")


@dataclass(eq=False)
class Scope:
    variables: dict[str, Ref]
    parent: "Scope | None"
    module: Mapping[str, Any]
    file: str
    # In a generator's body, what takes each item.
    emit: Visitor | None = None

    def find(self, name: str) -> Ref | None:
        scope: Scope | None = self
        while scope is not None and name not in scope.variables:
            scope = scope.parent
        return scope.variables[name] if scope else None


@dataclass(frozen=True, eq=False)
class Closure(Value):
    node: FunctionNode
    scope: Scope
    defaults: Sequence[Value]
    keyword_defaults: Keywords


@dataclass(frozen=True, eq=False)
class Partial(Value):
    """Also a bound method."""

    function: Value
    arguments: Sequence[Value]
    keywords: Keywords = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Primitive(Value):
    """A callable that the executor implements."""

    run: Callable[[Sequence[Value], Keywords], Value]


@dataclass(frozen=True, eq=False)
class Method(Value):
    """A method of a built-in type or a record."""

    receiver: Value
    name: str


@dataclass(frozen=True, eq=False)
class DictView(Value):
    target: Value
    what: str


@dataclass(frozen=True, eq=False)
class Iterator(Value):
    """A lazy iterator. `each` hands its items to a visitor, so its work and its consumer's interleave as in Python."""

    each: Callable[[Visitor], object]
    unused: Ref


BEHAVIOURS = (Closure, Partial, Primitive, Method, DictView, Iterator)


def keyword_table(keywords: Keywords) -> Table:
    """Keyword arguments as a dict. They may come from `**` of a dict of unknown order, so theirs is unknown too."""
    return Table(tuple(Entry(t.TRUE, Const(name), value) for name, value in keywords.items()), ordered=False)


_signature = functools.cache(inspect.signature)


def apply_model(model: Callable[..., Value | None], name: str, arguments: Sequence[Any], keywords: Keywords) -> Value:
    """Call the model of a built-in. Arguments that it does not take may still be valid Python."""
    try:
        _signature(model).bind(*arguments, **keywords)
    except TypeError:
        raise Unsupported(f"`{name}` with these arguments") from None
    return model(*arguments, **keywords) or NONE
