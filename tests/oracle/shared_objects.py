"""Find the mutable objects that tasks can share, and see which of their parts change."""

import functools
import gc
import itertools
import os
import random
import types
from collections import deque
from pathlib import Path

from langchain_core.messages import BaseMessage
from langchain_core.runnables import Runnable
from langgraph.store.memory import InMemoryStore
from pydantic import BaseModel

# The part that stands for all of an object: any of a list's items, or the order of a dict's keys.
WHOLE = object()
FILES = object()

_ABSENT = object()
_ATOMS = (str, bytes, int, float, type(None))
_CACHED = type(functools.cache(len))
# Where a runnable or a graph keeps the user's functions. Its other attributes are the library's own business.
_CODE = ("func", "afunc", "coroutine", "bound", "first", "middle", "last", "steps", "steps__", "_tools_by_name")


class SharedObjects:
    def __init__(self, module):
        self._module = module
        self._found = {}
        self.cells = []

    def __len__(self):
        return len(self._found)

    def rank(self, thing):
        """How many objects were found before this one, or None if it was not."""
        return self._found[id(thing)][0] if id(thing) in self._found else None

    def add(self, roots):
        """Watch all that can be reached from `roots`."""
        pending, seen = list(roots), {}
        while pending:
            thing = pending.pop()
            if isinstance(thing, _ATOMS) or id(thing) in seen:
                continue
            seen[id(thing)] = thing
            parts = self._parts(thing)
            if parts is not None and id(thing) not in self._found:
                self._found[id(thing)] = [len(self._found), thing, parts]
            pending += self._inside(thing, parts or {})

    def changes(self):
        """Each object and part that differs from when it was last looked at."""
        for entry in self._found.values():
            _, thing, before = entry
            now = entry[2] = self._parts(thing)
            if len(now) != len(before) or not all(map(_same, now.values(), before.values())) or [*now] != [*before]:
                differing = [key for key in now | before if not _same(now.get(key, _ABSENT), before.get(key, _ABSENT))]
                yield from ((thing, key) for key in differing or [WHOLE])

    def _is_own(self, thing):
        return getattr(thing, "__module__", None) == self._module.__name__

    def _parts(self, thing):
        """Its contents by key, or None if it is not watched."""
        if isinstance(thing, dict):
            return dict(thing.items()) if type(thing).__module__ == "collections" else dict.copy(thing)
        if isinstance(thing, list | deque | set):
            return {WHOLE: _Items(thing)}
        if thing is FILES:
            paths = (Path(folder, name) for folder, _, names in os.walk(".") for name in names)
            return {str(path): path.read_bytes() for path in paths}
        if isinstance(thing, types.CellType):
            return {WHOLE: thing.cell_contents} if thing != types.CellType() else {}
        if isinstance(thing, InMemoryStore):
            return {(space, key): item for space, items in thing._data.items() for key, item in items.items()}
        if isinstance(thing, random.Random):
            return {WHOLE: hash(thing.getstate())}
        if isinstance(thing, itertools.count):
            return {WHOLE: repr(thing)}
        if isinstance(thing, type | types.FunctionType):
            return _attributes(thing) if self._is_own(thing) else None
        is_data = isinstance(thing, BaseModel | types.SimpleNamespace) and not isinstance(thing, Runnable)
        return _attributes(thing) if is_data or thing is self._module or self._is_own(type(thing)) else None

    def _inside(self, thing, parts):
        if isinstance(thing, list | deque | set | tuple | frozenset):
            return list(thing)
        if isinstance(thing, InMemoryStore):
            return [item.value for item in parts.values()]
        if isinstance(thing, types.FunctionType):
            if not self._is_own(thing):
                return []
            cells = dict(zip(thing.__code__.co_freevars, thing.__closure__ or (), strict=True))
            self.cells += [(thing.__code__, name, cell) for name, cell in cells.items() if self.rank(cell) is None]
            return [*parts.values(), *cells.values(), thing.__defaults__, *(thing.__kwdefaults__ or {}).values()]
        if isinstance(thing, types.MethodType | types.BuiltinMethodType):
            return [thing.__self__, getattr(thing, "__func__", None)]
        if isinstance(thing, functools.partial):
            return [thing.func, thing.args, *thing.keywords.values()]
        if isinstance(thing, _CACHED):
            # What it has cached can be shared. That it caches is no change.
            tables = [part for part in gc.get_referents(thing) if isinstance(part, dict)]
            return [value for table in tables for key, value in table.items() if key != "__annotations__"]
        if isinstance(thing, Runnable) and not self._is_own(type(thing)):
            return _functions_of(thing)
        return [*parts.values(), *([type(thing)] if self._is_own(type(thing)) else [])]


class _Items(list):
    """A copy of a container's items."""


def _same(one, other):
    if one is other:
        return True
    if type(one) is _Items:
        return type(other) is _Items and len(one) == len(other) and all(map(_same, one, other))
    return type(one) is type(other) and isinstance(one, _ATOMS) and one == other


def _attributes(thing):
    slots = () if isinstance(thing, type) else getattr(type(thing), "__slots__", ())
    held = {name: getattr(thing, name, _ABSENT) for name in slots if not name.startswith("__")}
    held |= {name: value for name, value in getattr(thing, "__dict__", {}).items() if not name.startswith("__")}
    if isinstance(thing, BaseMessage):
        # A parrot model answers with the message that it was given, which LangChain then stamps as its answer.
        del held["id"], held["response_metadata"]
    return held


def _functions_of(runnable):
    held = [vars(runnable).get(name) for name in _CODE]
    if builder := vars(runnable).get("builder"):
        held += [spec.runnable for spec in builder.nodes.values()]
        held += [branch.path for branches in builder.branches.values() for branch in branches.values()]
    groups = [part.values() if isinstance(part, dict) else part if isinstance(part, list) else [part] for part in held]
    return [part for group in groups for part in group]
