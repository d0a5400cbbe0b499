"""Describe a reducer channel: its types, and a reference by which a spec can load its reducer."""

import contextlib
import os
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from lockstep_smt.load.repository.projects import is_users
from lockstep_smt.model.graph import Channel
from lockstep_smt.model.types import ANY, DictOf, ListOf, SetOf, Type, members_of
from lockstep_smt.notation.annotations import parameter_types
from lockstep_smt.support.errors import Undecided

Reducer = Callable[[Any, Any], Any]


def reducer_channel(name: str, function: Reducer, type_: Type, initial: Any, fallback: str) -> Channel:
    """`fallback` is the reference to use if the function has no name that can be imported."""
    update = parameter_types(function)[1]
    if update == ANY or (update is not None and _within(update, type_)):
        update = None
    return Channel(name, reference_to(function) or fallback, type_, initial, function, update_type=update)


def one_at_a_time(reducer: Callable[[Any, Sequence[Any]], Any]) -> Reducer:
    """LangGraph asks a batch reducer to give one result however the writes are batched, but does not check it."""

    def reduce(held: Any, update: Any) -> Any:
        return reducer(held, [update])

    reduce.batch = reducer  # type: ignore[attr-defined]
    return reduce


def unknowable(reason: str) -> Reducer:
    """A reducer of which nothing can be proved."""

    def reduce(held: Any, update: Any) -> Any:
        raise Undecided(reason)

    reduce.unknown_because = reason  # type: ignore[attr-defined]
    return reduce


def why_unknowable(function: Reducer | None) -> str | None:
    """The reason given to `unknowable`, if that made the function."""
    return getattr(function, "unknown_because", None)


def reference_to(function: Reducer) -> str | None:
    """`module:name` for installed code, and `file.py:name`, from the current folder, for the user's own."""
    module_name, name = getattr(function, "__module__", None) or "", getattr(function, "__qualname__", "")
    module = sys.modules.get("operator" if module_name == "_operator" else module_name)
    found: Any = module
    for part in name.split("."):
        found = getattr(found, part, None)
    if module is None or found != function:
        return None
    file = getattr(module, "__file__", None)
    if file is None or not is_users(file):
        return f"{module.__name__}:{name}"
    with contextlib.suppress(ValueError):  # Windows has no relative path to another drive.
        file = os.path.relpath(file)
    return f"{Path(file).as_posix()}:{name}"


def _within(update: Type, field: Type) -> bool:
    """Whether the reducer admits no more than the field does. A bare `list` says nothing about the items."""
    return all(any(_fits(one, other) for other in members_of(field)) for one in members_of(update))


def _fits(update: Type, field: Type) -> bool:
    if ANY in (update, field):
        return True
    match update, field:
        case (ListOf(item), ListOf(other)) | (SetOf(item), SetOf(other)):
            return _within(item, other)
        case DictOf(key, value), DictOf(other_key, other_value):
            return _within(key, other_key) and _within(value, other_value)
    return update == field
