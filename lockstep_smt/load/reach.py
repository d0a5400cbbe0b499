"""What a real object leads to, for code that is handed to a library or cannot be followed."""

import functools
import sys
from collections.abc import Iterable, Iterator
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from langchain_core.runnables import Runnable
from langgraph.graph import StateGraph
from langgraph.pregel import Pregel

from lockstep_smt.load.repository.projects import is_users
from lockstep_smt.load.stubs.stand_ins import is_stub

_MOST_OBJECTS = 20_000
_PLAIN = (str, bytes, int, float, bool, type(None))


def is_runner(thing: Any) -> bool:
    return not is_stub(thing) and isinstance(thing, StateGraph | Pregel)


@functools.cache
def _is_users(file: str | None) -> bool:
    return is_users(file)


def _is_own_class(cls: type) -> bool:
    return _is_users(getattr(sys.modules.get(cls.__module__), "__file__", None))


def is_own_function(thing: Any) -> bool:
    return type(thing) is FunctionType and _is_users(thing.__code__.co_filename)


def names_in(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from names_in(inner)


def reachable(roots: Iterable[Any], through_code: bool) -> list[Any]:
    """The roots and what they wrap or hold. `through_code` adds whatever the project's functions and classes name."""
    found: dict[int, Any] = {}
    pending = list(roots)
    while pending and len(found) < _MOST_OBJECTS:
        thing = pending.pop()
        if type(thing) not in _PLAIN and id(thing) not in found and not is_stub(thing):
            found[id(thing)] = thing
            pending += reversed(_parts(thing, through_code))
    return list(found.values())


def _parts(thing: Any, through_code: bool) -> list[Any]:
    cls = type(thing)
    if is_runner(thing):
        return []
    if cls in (list, tuple, set, frozenset, dict):
        return list(thing.values() if cls is dict else thing)
    if cls is functools.partial:
        return [thing.func, *thing.args, *thing.keywords.values()]
    if cls is MethodType:
        return [thing.__self__, thing.__func__]
    if cls in (staticmethod, classmethod, property):
        return [thing.fget if cls is property else thing.__func__]
    if is_own_function(thing):
        return _named_by(thing) if through_code else []
    if isinstance(thing, type):
        return [*vars(thing).values(), *thing.__bases__] if through_code and _is_own_class(thing) else []
    held = getattr(thing, "__dict__", {}) if cls is not ModuleType else {}
    if isinstance(thing, Runnable) or (through_code and _is_own_class(cls)):
        return [*held.values(), cls]
    return [held["__wrapped__"]] if "__wrapped__" in held else []


def _named_by(function: FunctionType) -> list[Any]:
    names = list(dict.fromkeys(names_in(function.__code__)))
    named = [function.__globals__[name] for name in names if name in function.__globals__]
    for module in [each for each in named if type(each) is ModuleType and _is_users(vars(each).get("__file__"))]:
        named += [vars(module)[name] for name in names if name in vars(module)]
    for cell in function.__closure__ or ():
        try:
            named.append(cell.cell_contents)
        except ValueError:  # The variable has not been assigned.
            continue
    return [*named, *(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
