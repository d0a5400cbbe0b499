"""Where a state schema says one thing and LangGraph's channels do another."""

import contextlib
import dataclasses
import functools
import inspect
import typing
from collections.abc import Iterator, Mapping
from typing import Any

from lockstep_smt.load.stubs.stand_ins import is_stub, stub_behind
from lockstep_smt.model.graph import Channel
from lockstep_smt.model.sightings import Sighting
from lockstep_smt.model.values import EMPTY, OPAQUE
from lockstep_smt.support.signatures import signature_of

_REDUCERS_AS_TEXT = ("add_messages", "operator.add", "add", "append")


def _marks(hint: Any) -> Iterator[Any]:
    yield from getattr(hint, "__metadata__", ())
    for part in typing.get_args(hint)[: 1 if hasattr(hint, "__metadata__") else None]:
        yield from _marks(part)


def _reducer_name(mark: Any) -> str | None:
    if is_stub(mark) or isinstance(mark, functools.partial):
        return None
    if isinstance(mark, str):
        return repr(mark) if mark in _REDUCERS_AS_TEXT else None
    with contextlib.suppress(TypeError, ValueError):
        kinds = [each.kind for each in signature_of(mark).parameters.values()] if inspect.isroutine(mark) else []
        if sum(kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD for kind in kinds) == 2:
            return str(mark.__name__).lstrip("_")
    return None


def _defaults(schema: Any) -> dict[str, Any]:
    if dataclasses.is_dataclass(schema):
        return {field.name: field.default for field in dataclasses.fields(schema)}
    return {name: field.default for name, field in getattr(schema, "model_fields", {}).items()}


def sightings_in(builder: Any, channels: Mapping[str, Channel]) -> Iterator[Sighting]:
    if any(stub_behind(each) is not None for each in builder.schemas):
        return
    for schema in builder.schemas:
        hints: dict[str, Any] = {}
        # Resolving an annotation runs the user's code.
        with contextlib.suppress(Exception):
            hints = typing.get_type_hints(schema, include_extras=True)
        defaults = _defaults(schema)
        for name, channel in ((name, channels[name]) for name in hints if name in channels):
            reducer = next(filter(None, map(_reducer_name, _marks(hints[name]))), None)
            if reducer and channel.is_plain:
                yield Sighting("unused reducer", name, location=channel.location, detail=reducer)
            default, starts = defaults.get(name), channel.initial is not EMPTY and channel.initial is not OPAQUE
            if starts and type(default) in (int, float, str, list, dict, set) and default and not channel.initial:
                yield Sighting("unused default", name, location=channel.location)
    yield from (Sighting("optional input", name) for name in getattr(builder.input_schema, "__optional_keys__", ()))
