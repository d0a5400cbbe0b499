"""Candidate types for a reducer that declares none, or leaves part of them as `Any`."""

import dataclasses
import itertools
import sys
from collections.abc import Callable, Iterator
from enum import Enum
from typing import Any

from lockstep_smt.laws.clues import Clues
from lockstep_smt.laws.refuting import call
from lockstep_smt.laws.sampling import CannotSample, Sampler
from lockstep_smt.model import types
from lockstep_smt.model.annotations import from_annotation
from lockstep_smt.model.types import ANY, BOOL, FLOAT, INT, NONE, STR, DictOf, ListOf, SetOf, TupleOf, Type
from lockstep_smt.replay.folds import ReducerFailed

_TRIES = 12
_MOST_KEYS = 4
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


def _records(clues: Clues) -> Iterator[Type]:
    """The module's classes whose fields the code mentions, then dicts with the keys that it uses."""
    mentioned = clues.names.union(clues.keys)
    module = clues.namespace.get("__name__")
    own = [thing for thing in clues.namespace.values() if isinstance(thing, type) and thing.__module__ == module]
    for cls in dict.fromkeys([*clues.classes, *own]):
        type_ = from_annotation(cls)
        used = cls in clues.classes
        if (isinstance(type_, types.Record) and (used or any(name in mentioned for name, _ in type_.fields))) or (
            issubclass(cls, Enum) and (used or "value" in mentioned) and not isinstance(type_, types.Foreign)
        ):
            yield type_
    if keys := clues.keys[:_MOST_KEYS]:
        payload = [("payload", STR)] * ("payload" not in keys)
        options: tuple[Type, ...] = (INT, STR, ListOf(STR))
        for fields in itertools.islice(itertools.product(options, repeat=len(keys)), 27):
            yield types.Record(dict, "typeddict", (*zip(keys, fields, strict=True), *payload))
    if clues.names & _MESSAGE_CLUES and (messages := sys.modules.get("langchain_core.messages")):
        yield from_annotation(messages.AIMessage)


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
    scored = [(_successes(function, pair, sampler), pair) for pair in dict.fromkeys(pairs)]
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
