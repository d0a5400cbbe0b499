"""Find the rule or the row for a library's function, class or method."""

from __future__ import annotations

import functools
import inspect
import random
import types as runtime
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.agents import deep_agents, functional, middleware, model_calls  # noqa: F401
from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import MISSING, Value, constant, reference
from lockstep_smt.effects.library import (  # noqa: F401  # They register their rules.
    built_graphs,
    callables,
    concurrency,
    contexts,
    copies,
    displays,
    files,
    frames,
    groupings,
    langgraph_calls,
    local,
    mappings,
    objects,
    process,
    reductions,
    rows,
    runnable_methods,
    runnables,
    sequences,
    text,
    tools,
)
from lockstep_smt.effects.library.applying import applied, unlisted
from lockstep_smt.effects.library.held_code import given_at_loading, run_held_code
from lockstep_smt.effects.library.rules import CLOSURE_RULES, RULES
from lockstep_smt.effects.library.scalars import scalar_method
from lockstep_smt.effects.library.stateful import stateful
from lockstep_smt.effects.library.table import Row, path_of
from lockstep_smt.effects.library.untyped import untyped_method
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.code import member
from lockstep_smt.effects.python.conditions import is_container
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.load.stubs.stand_ins import stub_behind
from lockstep_smt.support.reflection import path_of_class

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

# Its decorators mark a function as deprecated or as beta.
_WARNING_ONLY = "langchain_core._api"
_FORMATTING = ("format", "formatTime", "formatException", "formatStack", "formatMessage", "usesTime")


def is_read_from_source(vm: Machine, function: Any) -> bool:
    """A library's function that has a rule is not, even in a module that is followed."""
    return vm.table.is_followed(function) and (vm.table.is_users(function) or path_of(function) not in RULES)


def is_function(real: Any) -> bool:
    return inspect.isroutine(real) or isinstance(real, functools._lru_cache_wrapper)


def function(vm: Machine, callee: Value, args: Args) -> Value:
    obj = callee.refs[0].obj
    if obj.kind == "named":
        holder = reference(obj.parent, callee.deps) if obj.parent is not None else None
        if holder is not None and obj.key is not None:
            return untyped_method(vm, holder, str(obj.key), args)
        row = vm.table.row(obj.path)
        if (
            len(args.positional) == 1
            and objects.is_function(args.positional[0])
            and row is not None
            and row.kind in ("wrapper", "display")
        ):
            return args.positional[0]
        is_an_object = obj.site is not None or (row is not None and row.kind == "service") or local.is_local(vm, obj)
        holds_things = given_at_loading(vm, obj) and not vm.table.is_inert(obj)
        return applied(vm, obj.path, row, callee if is_an_object or holds_things else None, args)
    real = obj.real
    if isinstance(real, functools._lru_cache_wrapper):
        return callables.cached_call(vm, callee, args)
    if hasattr(real, "__wrapped__") and getattr(real, "__globals__", {}).get("__name__", "").startswith(_WARNING_ONLY):
        return vm.call(vm.world.adopt(real.__wrapped__), args)
    if (path := path_of(real)) in CLOSURE_RULES:
        return CLOSURE_RULES[path](vm, real, args)
    row = vm.table.row(path)
    if vm.table.wraps_users(real) and not vm.table.is_users(real):
        inner = vm.world.adopt(real.__wrapped__)
        if path in RULES:
            return RULES[path](vm, args.after(callee))
        return (
            callables.retried(vm, inner, args).on(run_held_code(vm, callee, vm.join(*args.values())))
            if row is not None and row.kind == "wrapper"
            else unlisted(vm, path, [inner, *args.values()])
        )
    return applied(vm, path, row, None, args)


def construct(vm: Machine, cls: Any, args: Args) -> Value:
    path = path_of_class(cls)
    if path not in RULES and vm.table.is_record(cls):
        method(vm, instance := vm.new(cls), cls, (member(cls, "__init__") or (object,))[0], "__init__", args)
        return instance
    if path not in RULES and (made := runnable_methods.constructed(vm, cls, args)) is not None:
        return made
    if loaded.is_subclass(cls, BaseException) and path not in RULES:
        return vm.new(Exception, Cell(rest=vm.join(*args.values())))
    return applied(vm, path, vm.table.row_of_class(cls), None, args)


def class_method(vm: Machine, receiver: Value, cls: Any, base: type | None, name: str, args: Args) -> Value:
    """A library's method that is called on a class: a class method, or else one that is given its instance."""
    held = vars(base)[name] if base else None
    path = f"{path_of_class(base or type(cls))}.{name}"
    if (
        name == "__new__"
        and base is object
        and args.positional
        and isinstance(made := getattr(args.positional[0].only, "obj", receiver.refs[0].obj).real, type)
    ):
        return vm.new(made)
    if isinstance(held, classmethod | staticmethod | runtime.ClassMethodDescriptorType) or base is None:
        if (made := runnable_methods.constructed(vm, cls, args, name)) is not None:
            return made
        own = f"{path_of_class(cls)}.{name}"
        return applied(
            vm, path, vm.table.row(own) or vm.table.row_of_class(cls), receiver if path in RULES else None, args
        )
    if not args.positional:
        return unlisted(vm, path, args.values())
    instance, rest = args.positional[0], args.dropping(1)
    return method(vm, instance, cls, base, name, rest) if instance.refs else scalar_method(vm, instance, name, rest)


def _family(cls: Any, name: str) -> str | None:
    """The nearest class with a rule for the method."""
    paths = (f"{path_of_class(base)}.{name}" for base in cls.__mro__[:-1])
    return next((path for path in paths if path in RULES), None)


def method(vm: Machine, receiver: Value, cls: Any, base: type | None, name: str, args: Args) -> Value:
    """`base` is the library's class that defines it, if any does."""
    obj = receiver.refs[0].obj if receiver.refs else None
    if obj is None:
        return scalar_method(vm, receiver, name, args)
    if obj.kind == "live" and obj.real is random._inst:
        return applied(vm, f"random.{name}", vm.table.row(f"random.{name}"), None, args)
    if (ran := runnable_methods.method(vm, receiver, name, args)) is not None:
        return ran
    held = vars(base).get(name) if obj.kind == "live" and base is not None else None
    if type(held) is runtime.FunctionType and middleware.is_stock_hook(vm, hook := runtime.MethodType(held, obj.real)):
        return middleware.run_hook(vm, hook, args)
    own = f"{path_of_class(base or cls)}.{name}"
    plain = (
        base is None
        or base.__module__ in ("builtins", "collections", "collections.abc")
        or cls.__module__.startswith("lockstep_smt.")
    )
    if (
        own in RULES
        or (own := (_family(cls, name) if plain or loaded.is_a(cls, *_RULED_FAMILIES) else None) or own) in RULES
    ):
        return applied(vm, own, None, receiver, args)
    if name == "__init__" and (
        vm.table.is_record(base) or loaded.is_model(cls) or stub_behind(cls) or vm.table.row_of_class(cls)
    ):
        if (row := vm.table.row_of_class(cls)) is not None and row.kind == "local":
            local.local(vm, row, f"{row.pattern}.{cls.__name__}", receiver, args)
        return objects.initialise(vm, receiver, cls, args)
    if base is None and obj in vm.world.watched and is_container(obj):
        return vm.host.call(vm, own, receiver, args, lambda: unlisted(vm, own, [receiver, *args.values()]))
    if base is None and (vm.table.is_record(cls) or is_container(obj)):
        # What `vars` gave stands for the object itself.
        return (
            applied(vm, f"builtins.dict.{name}", None, receiver, args)
            if f"builtins.dict.{name}" in RULES and not is_container(obj)
            else _missing(vm, receiver, name, args)
        )
    stub = stub_behind(cls)
    path = f"{repr(stub).replace('()', '')}.{name}" if stub is not None else own
    row = (
        vm.table.row(path)
        if (base is not None and not loaded.is_subclass(base, object))
        or ((listed := vm.table.row(path)) and listed.pattern == path)
        else None
    )
    row = row or vm.table.row_of_class(cls)
    if row is not None and row.kind == "stateful" and vm.table.only_reads(f"{path_of_class(cls)}.{name}"):
        path = f"{path_of_class(cls)}.{name}"
    if path in ("random.Random.shuffle",):
        stateful(vm, Row("stateful", path), path, receiver, Args())
        return applied(vm, path, vm.table.row(path), None, args)
    if loaded.is_a(cls, "logging.Handler", "logging.Formatter") and name in _FORMATTING:
        return applied(vm, path, Row("formats", "", "str"), None, args)
    if row is not None and row.kind in ("service", "display") and vm.table.is_users(cls) and name != "__init__":
        return unlisted(vm, path, [receiver, *args.values()])
    return applied(vm, path, row, receiver, args)


_RULED_FAMILIES = (
    "langgraph.store.base.BaseStore",
    "asyncio.events.AbstractEventLoop",
    "concurrent.futures._base.Executor",
    "langchain_core.messages.base.BaseMessage",
)


def _missing(vm: Machine, receiver: Value, name: str, args: Args) -> Value:
    """It raises, unless code that is not understood has put something there."""
    found = lookup(vm, receiver, constant(name)).present if not is_container(receiver.refs[0].obj) else MISSING.present
    return vm.call(found, args) if found.options else vm.fail()
