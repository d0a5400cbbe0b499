"""Candidate types for a reducer that declares none, or leaves part of them as `Any`."""

import collections
import dataclasses
import itertools
import keyword
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from lockstep_smt.algebra.laws.clues import Clues
from lockstep_smt.algebra.laws.refuting import call
from lockstep_smt.algebra.laws.sampling import CannotSample, Sampler
from lockstep_smt.model import types
from lockstep_smt.model.types import ANY, BOOL, FLOAT, INT, NONE, STR, DictOf, ListOf, SetOf, TupleOf, Type
from lockstep_smt.notation.annotations import from_annotation
from lockstep_smt.replay.folds import SLOWEST_CALL, ReducerFailed
from lockstep_smt.support.errors import OutOfTime
from lockstep_smt.support.limits import time_limit

# Holds the expression for a class that no module defines.
SOURCE_ATTRIBUTE = "_lockstep_source"

_TRIES = 12
_MOST_KEYS, _MOST_TYPINGS = 5, 27
_BUILT_IN_ATTRIBUTES = {name for cls in (str, list, dict, set, float) for name in dir(cls)} - {
    "title",
    "count",
    "index",
}
_DICT_CLUES = {"items", "values", "update", "DICT_UPDATE"}
_SET_CLUES = {"|", "&", "^", "-", "or_", "and_", "ior", "set", "frozenset", "union", "intersection", "add", "update"}
_MESSAGE_CLUES = {"add_messages", "content", "id"}


def has_any(type_: Type) -> bool:
    return _refined(type_, INT) != type_


def _refined(type_: Type, filling: Type) -> Type:
    """The type with `filling` for each `Any`; a key gets `str`."""
    match type_:
        case types.AnyType():
            return filling
        case types.OneOf(members):
            return types.one_of(*(_refined(member, filling) for member in members))
        case ListOf(item) | SetOf(item):
            return dataclasses.replace(type_, item=_refined(item, filling))
        case TupleOf(items):
            return TupleOf(tuple(_refined(item, filling) for item in items))
        case DictOf(key, value, cls):
            return DictOf(_refined(key, STR), _refined(value, filling), cls)
        case types.Record(_, _, fields) if type_.cls.__module__.partition(".")[0] != "langchain_core":
            return dataclasses.replace(type_, fields=tuple((name, _refined(item, filling)) for name, item in fields))
    return type_


def _known_classes(clues: Clues) -> list[type]:
    """Those that the code names, then the module's own and imported ones."""
    return list(dict.fromkeys([*clues.classes, *(c for c in clues.namespace.values() if isinstance(c, type))]))


def _look_alike(fields: Sequence[str]) -> type:
    """Stands in for a class that cannot be found. Tuples compare by content, so each use may define it anew."""
    cls = collections.namedtuple("Item", fields)  # type: ignore[misc]
    setattr(cls, SOURCE_ATTRIBUTE, f"__import__('collections').namedtuple('Item', {' '.join(fields)!r})")
    return cls


def _typings(names: Sequence[str], clues: Clues) -> Iterator[tuple[tuple[str, Type], ...]]:
    """Types for the named fields, uniform ones first, and a payload that the code ignores, so that ties show."""
    options: list[Type] = [INT, STR, ListOf(STR), *([DictOf(STR, INT)] if clues.names & _DICT_CLUES else [])]
    mixed = sorted(itertools.product(options, repeat=len(names)), key=lambda fields: len(set(fields)))
    for fields in mixed[:_MOST_TYPINGS]:
        yield (*zip(names, fields, strict=True), *[("payload", STR)] * ("payload" not in names))


def _records(clues: Clues) -> Iterator[Type]:
    """Classes whose fields the code mentions, messages, then made-up records with the keys or attributes it uses."""
    mentioned = clues.names.union(clues.keys, clues.attributes)
    missing = [n for n in dict.fromkeys(clues.attributes) if n.isidentifier() and not n.startswith("_")]
    missing = [name for name in missing if name not in _BUILT_IN_ATTRIBUTES and not keyword.iskeyword(name)]
    explained = False
    for cls in _known_classes(clues):
        type_ = from_annotation(cls)
        used = cls in clues.classes
        if isinstance(type_, types.Record):
            fits = bool(missing) and type_.kind != "typeddict" and set(missing) <= {*dict(type_.fields), *dir(cls)}
            explained |= fits
            if used or fits or mentioned.intersection(dict(type_.fields)):
                yield type_
        elif isinstance(type_, types.Choice) and (used or "value" in mentioned):
            yield type_
    if clues.names & _MESSAGE_CLUES and (messages := sys.modules.get("langchain_core.messages")):
        yield from_annotation(messages.AIMessage)
    if keys := clues.keys[:_MOST_KEYS]:
        yield from (types.Record(dict, "typeddict", fields) for fields in _typings(keys, clues))
    if missing and not explained:
        typings = list(_typings(missing[:_MOST_KEYS], clues))
        cls = _look_alike([name for name, _ in typings[0]])
        yield from (types.Record(cls, "namedtuple", fields) for fields in typings)


def _fillings(clues: Clues) -> list[Type]:
    words = tuple(clues.of_class(str))
    named = [types.Choice(words)] if len(words) > 1 else []
    items: list[Type] = [*_records(clues), STR, INT, FLOAT, *named, TupleOf((INT, STR)), TupleOf((STR, INT))]
    sets = [SetOf(STR), SetOf(INT)] if clues.names & _SET_CLUES - {"add"} else []
    containers: list[Type] = [ListOf(STR), DictOf(STR, INT), *sets]
    nested = [outer for item in [*items, *containers] for outer in (ListOf(item), DictOf(STR, item))]
    return list(dict.fromkeys([*items, BOOL, *containers, *nested]))


def candidate_types(function: Callable[..., Any], held: Type, update: Type, clues: Clues) -> list[tuple[Type, Type]]:
    """Refinements of the declared types on which the reducer mostly runs without raising, the best first."""
    fillings = _fillings(clues)
    pairs = [(_refined(held, filling), _refined(update, filling)) for filling in fillings]
    if update == ANY:
        pairs += [
            (_refined(held, ListOf(item) if held == ANY else item), item) for item in fillings[: len(fillings) // 3]
        ]
    if held == ANY != update:
        pairs = [(update, update), (ListOf(update), update), *pairs]
    if None in clues.constants:
        either = [
            (h if held != ANY else types.one_of(h, NONE), u if update != ANY else types.one_of(u, NONE))
            for h, u in pairs
        ]
        pairs += either
    sampler = Sampler(clues)
    scored = []
    for pair in dict.fromkeys(pairs):
        try:
            with time_limit(SLOWEST_CALL):
                scored.append((_successes(function, pair, sampler), pair))
        except OutOfTime:
            return [pair]  # The search for misbehaviour reports the hang.
    best = max((score for score, _ in scored), default=0)
    return [pair for score, pair in sorted(scored, key=lambda entry: -entry[0]) if score and score >= best * 0.6]


def _successes(function: Callable[..., Any], pair: tuple[Type, Type], sampler: Sampler) -> int:
    failures = 0
    for tried in range(_TRIES):
        try:
            update = sampler.value(pair[1])
            call(function, call(function, sampler.value(pair[0]), update), update)
        except (ReducerFailed, CannotSample):
            failures += 1
            if failures > tried // 2 + 2:
                return 0
    return _TRIES - failures
