"""Match the loaded program's variables and objects with what the analysis found for their places."""

import argparse
import dataclasses
import functools
import os
import re
from collections.abc import Hashable
from types import CellType, FunctionType, SimpleNamespace
from typing import Any

from lockstep_smt.effects.settings.definitions import Definitions, is_class
from lockstep_smt.effects.settings.heap import (
    NOTHING,
    OPAQUE,
    VARIES,
    Global,
    Holder,
    Instance,
    Mark,
    Scope,
    Slot,
    Value,
    containers,
    union,
)
from lockstep_smt.effects.settings.syntax import mentioned_in, read_without_filling
from lockstep_smt.load.repository.projects import is_users
from lockstep_smt.model.graph import Location

SCALARS = (str, int, float, bool, type(None))
_MANGLING = re.compile(r"^_[^_]\w*?(?=__)")
_CONTAINERS = (list, tuple, set, frozenset, dict)


class Settings:
    def __init__(self) -> None:
        self._definitions = Definitions()
        self._program = self._definitions.program
        # What was found for the places of each object, by its id. The object is kept, so that the id stays its own.
        self._held: dict[int, tuple[Any, Value]] = {}
        self._unexplained: set[int] = set()

    @property
    def doubts(self) -> list[tuple[str, Location]]:
        return sorted(self._definitions.doubts, key=lambda doubt: doubt[0])

    def meet(self, real: Any) -> None:
        """The graph uses this object. A closure that the analysis never saw made may have kept anything."""
        is_own = type(real) is FunctionType and is_users(real.__code__.co_filename)
        if is_own and not self._definitions.of_function(real):
            self._unexplained.update(map(id, real.__closure__ or ()))
        self._definitions.doubt_rivals_of(real)

    def of_variable(self, holder: Any, name: str) -> Value:
        """`holder` is a module's globals, a class or a closure's cell."""
        if type(holder) is CellType:
            kept = union(self._field(each, name) for each in self._definitions.captured.get(name, ()))
            return VARIES if id(holder) in self._unexplained else kept
        if type(holder) is not dict:
            return self.of_default(holder, name)
        module = self._definitions.module(holder.get("__file__"))
        return self._field(module, name) if module else NOTHING

    def of_default(self, owner: Any, name: str) -> Value:
        if is_class(owner):
            return union(self._field(each, name) for each in self._definitions.of_class(owner))
        return union(each.fields.get(("default", name), NOTHING) for each in self._definitions.of(owner))

    def of_part(self, holder: Any, key: Hashable) -> Value:
        program, cls, whole = self._program, type(holder), self._whole(holder)
        if cls is functools.partial:
            given = union(program.partials.get(each, NOTHING) for each in self._definitions.of(holder))
            return given if key in ("args", "keywords") else NOTHING
        scopes = self._definitions.of_class(cls)
        found = [self._field(each, key) for scope in scopes for each in (scope, scope.instance)]
        if not whole:
            # A framework has kept it, from among all that it was given.
            found.append(self._definitions.handed.get(key, NOTHING))
        is_exact = isinstance(key, str) or issubclass(cls, tuple)
        found += (self._field(each, key) if is_exact else program.values(each) for each in containers(whole))
        return union(found) | (whole & VARIES if _is_data(cls) else NOTHING)

    def set_elsewhere(self, real: Any) -> dict[str, Value]:
        """The attributes that the surroundings decide whether the object has."""
        fields = (each for scope in self._definitions.of_class(type(real)) for each in scope.instance.fields.items())
        return dict(sorted((name, VARIES | held) for name, held in fields if type(name) is str and held >= VARIES))

    def is_setting(self, real: Any, found: Value) -> bool:
        """Whether `real`, in a place for which this was found, may be another. Its parts are noted for later."""
        # A whole path is as good as any other, but a part of one may be a switch.
        is_part = Mark.LOCATED in found and type(real) in SCALARS and os.sep not in str(real)
        if is_part or Mark.SEEN in found or (Mark.FILLED in found and real is not None):
            found |= VARIES
        if type(real) not in SCALARS:
            self._held[id(real)] = real, found | self._whole(real)
        is_unexplained = type(real) in SCALARS and real is not None and Mark.FIXED not in found
        return is_unexplained or bool(self._program.variation(found))

    def may_hold_anything(self, real: Any) -> bool:
        return type(real) in _CONTAINERS and bool(self._program.variation(self._whole(real))) and _is_plain(real)

    def other_code(self, real: Any, found: Value) -> str | None:
        """Why `real` is not all the code that its place may hold."""
        if type(real) in _CONTAINERS and self._program.variation(found):
            return self._definitions.other_code(_items(real), self._program.item(found, Slot.ANY) - OPAQUE)
        return (
            self._definitions.other_code([real, *self.alternatives(found).values()], found) if found >= VARIES else None
        )

    def alternatives(self, found: Value) -> dict[str, Any]:
        """The globals whose objects a place may hold in other surroundings."""
        if Mark.VARIES not in found:
            return {}
        chosen = {each for each in found if isinstance(each, Global)}
        holders = self._definitions.holders
        shared = (each for each in found if isinstance(each, Instance) and Mark.SHARED in found)
        chosen |= {each for instance in shared for each in holders.get(instance, ())}
        holding = {each for container in containers(found) for each in holders.get(container, ())}
        values = {each: self._program.modules.globals_of(each.file).get(each.name) for each in sorted(chosen | holding)}
        mutable = (each for each, real in values.items() if each in chosen or type(real) in (list, dict, set))
        return {each.name: values[each] for each in mutable if type(values[each]) not in SCALARS}

    def _whole(self, real: Any) -> Value:
        return self._held[id(real)][1] if id(real) in self._held else NOTHING

    def _field(self, holder: Holder, key: Hashable) -> Value:
        """A getter that finds None tries again as the graph runs, but other code may see what it stored before."""
        key = _MANGLING.sub("", key) if type(key) is str and key not in holder.fields else key
        value = holder.fields.get(key, NOTHING) | holder.fields.get(Slot.ANY, NOTHING)
        if Mark.FILLED not in value:
            return value
        modules = (each.node for each in self._program.files.values() if key in mentioned_in(each.node))
        is_seen = any(f".{key}" in read_without_filling(each) for each in modules)
        is_seen |= isinstance(holder, Scope) and key in read_without_filling(holder.module.node)
        return value | {Mark.SEEN} if is_seen else value


def _is_data(cls: type) -> bool:
    """Whether all of its parts vary if it does."""
    is_record = (hasattr(cls, "model_fields") or dataclasses.is_dataclass(cls)) and not hasattr(cls, "invoke")
    return is_record or issubclass(cls, (*_CONTAINERS, argparse.Namespace, SimpleNamespace))


def _items(real: Any) -> list[Any]:
    return list(real.values() if type(real) is dict else real)


def _is_plain(real: Any, depth: int = 3) -> bool:
    """Whether text in the environment could have spelt it."""
    if type(real) not in _CONTAINERS or not depth:
        return type(real) in SCALARS
    return all(_is_plain(part, depth - 1) for part in _items(real))
