"""Calling a method of a value whose class is not known."""

from __future__ import annotations

import collections
import functools
import re
import sys
import types as runtime
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.values import Value, plain_ref
from lockstep_smt.effects.domain.world import ancestry
from lockstep_smt.effects.library import frames, local, rows, runnable_methods, runnables, text
from lockstep_smt.effects.library.applying import applied
from lockstep_smt.effects.library.mapped_classes import is_mapped
from lockstep_smt.effects.library.rules import RULES
from lockstep_smt.effects.library.scalars import PURE_ROW, VALUE_RETURNS
from lockstep_smt.effects.python import changes, fallback
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.reading import inspect

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_OF_COLUMNS = frozenset([*dir(str), "contains", "len", "match", "extract", "strftime"])
_ONLY_OF_TEXT = re.compile(
    r"[lr]?strip|lower|upper|casefold|(starts|ends)with|splitlines|r?split|replace|r?find|decode"
)


@functools.lru_cache(maxsize=8)
def _project_methods(table: Any, modules: int) -> dict[str, list[Any]]:
    found: dict[str, list[Any]] = collections.defaultdict(list)
    for module in [
        module for module in list(sys.modules.values()) if type(module) is runtime.ModuleType and table.is_users(module)
    ]:
        for cls in (
            held
            for held in list(vars(module).values())
            if isinstance(held, type) and held.__module__ == module.__name__
        ):
            for name, held in vars(cls).items():
                found[name] += [held] if type(held) is runtime.FunctionType and not name.startswith("__") else []
    return found


def _of_any_class(vm: Machine, receiver: Value, name: str, args: Args, usual: Callable[[], Value]) -> Value:
    """An input that has no declared type may be of any class that the node's own module defines."""
    code = vm.frame.code
    own = [
        held
        for held in _project_methods(vm.table, len(sys.modules)).get(name, ())
        if code is not None and held.__globals__ is code.namespace
    ]
    own = [
        held
        for held in own
        if code is not None
        and held.__code__.co_name != code.name
        and held.__code__.co_argcount - len(held.__defaults__ or ())
        <= 1 + len(args.positional) + len(args.keywords)
        <= held.__code__.co_argcount
    ]

    def theirs(function: Any) -> Value:
        with fallback.doubting(vm, f"the value has no declared type, so `{name}` may be `{function.__qualname__}`"):
            result = vm.call(vm.world.adopt(function), args.after(receiver))
        return vm.answer(deps=result.deps)

    for function in own if name not in ("get", "items", "keys", "values") else ():
        vm.sometimes(functools.partial(theirs, function))
    return usual()


def _of_wild(vm: Machine, receiver: Value, name: str, args: Args) -> Value:
    obj = receiver.refs[0].obj
    if hasattr(str, name) and not (
        hasattr(list, name) or name.startswith("__") or name in ("replace", "format", "encode")
    ):
        return vm.join(text.method(vm, receiver, name, args), receiver)
    if name in runnables.RUNS and any(
        fallback.may_route(vm, ref.obj) or any(word in str(ref.obj.real).lower() for word in ("agent", "graph"))
        for ref in receiver.refs
    ):
        vm.note("unknown", f"{obj.real}, and what it returned may be a graph")
    return vm.fallback(str(obj.real), [receiver, *args.values()], obj.path)


def _is_a_class(obj: Obj) -> bool:
    return obj.real is not None and rows.is_constructor(obj.path) and "()" not in repr(obj.real)


def _of_named(vm: Machine, receiver: Value, name: str, args: Args) -> Value:
    obj = receiver.refs[0].obj
    row = vm.table.row(path := f"{obj.path}.{name}")
    made = obj.site is not None or obj.parent is not None or obj.real is not None
    kind = row.kind if row else None
    is_function = (kind in ("pure", "formats", "clock", "loads") and "()" not in repr(ancestry(obj)[0].real)) or (
        kind == "stateful" and (rows.is_constructor(path) or _is_a_class(obj))
    )
    is_function |= path in RULES and "()" not in repr(obj.real) and obj.site is None
    return applied(vm, path, row, receiver if made and not is_function else None, args)


def untyped_method(vm: Machine, receiver: Value, name: str, args: Args) -> Value:
    """A method of a library's object that is known only by its path, or of data whose type is not known."""
    obj = receiver.refs[0].obj
    if obj.kind == "wild":
        return _of_wild(vm, receiver, name, args)
    if (ran := runnable_methods.method(vm, receiver, name, args)) is not None:
        return ran
    if obj.kind == "named":
        return _of_named(vm, receiver, name, args)
    if obj.kind == "given" and obj.key in ("str", "dt") and obj.path and name in _OF_COLUMNS:
        # A column's accessor gives another column, whatever its method is called.
        return rows.pure(vm, PURE_ROW, f"frame.{obj.key}.{name}", None, args.after(receiver))
    if local.is_local(vm, obj):
        return _of_local(vm, receiver, name, args)
    if obj.path and (result := frames.saved(vm, receiver, name, args)) is not None:
        return result
    if "inplace" in args.keywords and (result := frames.method(vm, receiver, name, args)) is not None:
        return result
    if name == "find" and obj.path:
        # Besides text, a parsed document and a database have one.
        found = applied(vm, f"{obj.path}.{name}", vm.table.row(obj.path) or PURE_ROW, receiver, args)
        return _or_a_part(vm, found, receiver, name)
    return _of_data(vm, receiver, name, args)


def _of_local(vm: Machine, receiver: Value, name: str, args: Args) -> Value:
    """It may be plain data, an object of the library's, or one of the project's that the library made."""
    home = receiver.refs[0].obj.path
    path, row = f"{home}.{name}", vm.table.row(home)

    def as_data() -> Value:
        return _of_data(vm, receiver, name, args, answers=False)

    def as_own(function: Any) -> Value:
        with fallback.doubting(vm, f"the value has no declared type, so `{name}` may be `{function.__qualname__}`"):
            return vm.call(vm.world.adopt(function), args.after(receiver))

    if _ONLY_OF_TEXT.fullmatch(name):
        return as_data()
    own = (each for each in _project_methods(vm.table, len(sys.modules)).get(name, ()) if is_mapped(vm, each))
    found = [vm.sometimes(functools.partial(as_own, function)) for function in own]
    takes_a_class = any(isinstance(ref.obj.real, type) for value in args.positional[:1] for ref in value.refs)
    if name in ("get", "keys", "values", "items", "copy", "count", "index", "encode", "title") and not takes_a_class:
        deps = local.touch_outside(vm, path, inspect(vm, receiver, *args.values()).deps, changing=False)
        found += [vm.answer(deps=deps, path=home)]
    else:
        found += [applied(vm, path, row, receiver, args)]
    is_plain = any(hasattr(cls, name) for cls in (str, dict, list, set)) and not name.startswith("__")
    return vm.join(*found, *([vm.sometimes(as_data)] if is_plain else []))


def _or_a_part(vm: Machine, result: Value, receiver: Value, name: str) -> Value:
    """What a method of a library's data gives may lie in that data, as an element does in a parsed document."""
    if name in (*VALUE_RETURNS, *_READERS) or receiver.refs[0].obj.path != rows.PURE or not result.options:
        return result
    return vm.join(result, vm.mapped(receiver, plain_ref))


def _of_data(vm: Machine, receiver: Value, name: str, args: Args, answers: bool = True) -> Value:
    """`answers` is False for data that is not to be taken for a service's object."""
    obj = receiver.refs[0].obj
    own = next((path for cls in ("dict", "list", "set") if (path := f"builtins.{cls}.{name}") in RULES), None)
    answers &= obj.path not in ("", rows.PURE, "<exception>")
    if (
        answers
        and (
            own is None
            or (
                name in ("get", "update", "insert", "add", "count")
                and (args.keywords or any("/" in str(value.constant) for value in args.positional[:1]))
            )
        )
        and not (own is None and hasattr("", name))
    ):
        return applied(vm, f"{obj.path}.{name}", vm.table.row(obj.path), receiver, args)

    def usual() -> Value:
        if name == "update" and obj.path == rows.PURE and not all(value.refs for value in args.positional):
            # A hash has one too.
            changes.change(vm, receiver.on(inspect(vm, *args.values()).deps), "changes")
        if name in ("pop", "copy", "clear", "update", "remove", "count", "index"):
            return applied(vm, f"untyped.{name}", None, receiver, args)
        if own is not None:
            return applied(vm, own, None, receiver, args)
        if hasattr(str, name) and not name.startswith("__"):
            return vm.host.call(
                vm, f"builtins.str.{name}", receiver, args, lambda: text.method(vm, receiver, name, args)
            )
        if obj.path in (rows.PURE, "<exception>") or name in _READERS:
            row = PURE_ROW._replace(returns=VALUE_RETURNS.get(name, ""))
            return _or_a_part(vm, applied(vm, f"untyped.{name}", row, receiver, args), receiver, name)
        if (result := frames.method(vm, receiver, name, args)) is not None:
            return result
        if name in runnables.RUNS or name == "__call__":
            vm.note("unknown", f"it calls `{name}` on a value whose type is not declared, which may be a graph")
        return vm.fallback(f"it calls `{name}` on a value whose type is not declared", [receiver, *args.values()])

    if obj in vm.world.watched and own is None:
        return vm.host.call(vm, f"untyped.{name}", receiver, args, usual)

    return _of_any_class(vm, receiver, name, args, usual) if obj.kind == "given" and not obj.path else usual()


# What messages, models, dates and numbers have, none of which changes anything.
_READERS = (
    "model_dump",
    "model_dump_json",
    "pretty_print",
    "pretty_repr",
    "isoformat",
    "strftime",
    "total_seconds",
    "timestamp",
    "decode",
    "is_integer",
    "text",
    "get_scores",
    "group",
    "groups",
)
