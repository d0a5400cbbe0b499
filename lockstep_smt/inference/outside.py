"""Calls made by a node. The project's own functions are followed, or else may change whatever they can reach."""

from __future__ import annotations

import ast
import asyncio
import functools
import inspect
import sys
from collections.abc import Sequence
from dataclasses import replace
from types import FunctionType, MethodType
from typing import TYPE_CHECKING, Any

from langchain_core.runnables import Runnable
from langgraph.graph import StateGraph

from lockstep_smt.frontends.langgraph.prebuilt import is_tools_condition
from lockstep_smt.frontends.langgraph.stubs import is_stub
from lockstep_smt.inference import (
    budgets,
    construction,
    escapes,
    libraries,
    methods,
    operations,
    own_classes,
)
from lockstep_smt.inference.sharing import objects_in
from lockstep_smt.inference.unknowns import (
    COMPUTED,
    Lost,
    Many,
    Unknown,
    derived,
    origins_of,
    parts_of,
)
from lockstep_smt.inference.volatility import is_installed, package_of
from lockstep_smt.model import types
from lockstep_smt.model.annotations import from_annotation
from lockstep_smt.model.graph import Location
from lockstep_smt.symbolic import calls, classes, source
from lockstep_smt.symbolic.callables import Closure, Keywords, Method, Native, Partial
from lockstep_smt.symbolic.machine import Machine
from lockstep_smt.symbolic.merging import merge
from lockstep_smt.symbolic.paths import Outcome
from lockstep_smt.symbolic.signals import Unsupported
from lockstep_smt.symbolic.values import NONE, Const, Items, Obj, Ref, Value, options_of

if TYPE_CHECKING:
    from lockstep_smt.inference.machine import NodeMachine


def is_own(vm: NodeMachine, real: Any) -> bool:
    if is_stub(real):
        return False
    if isinstance(real, FunctionType):
        return package_of(real) in vm.packages or not is_installed(real.__code__.co_filename)
    cls = real if isinstance(real, type) else type(real)
    file = getattr(sys.modules.get(cls.__module__), "__file__", None)
    return file is not None and (
        not is_installed(file) or (package_of(cls) in vm.packages and package_of(cls) != "langgraph")
    )


def method_of(vm: NodeMachine, receiver: Value, name: str) -> Value:
    """Looking up a method is no use of its receiver, so calls are kept apart from other attribute reads."""

    def look_up() -> Value:
        picked = vm.pick(receiver)
        data = vm.peek(picked)
        foreign = isinstance(data, Const) and not inspect.ismodule(data.value) and not isinstance(data.value, type)
        if vm.is_vague(picked) or (foreign and not is_own(vm, getattr(data, "value", None))):
            return Method(picked, name)
        return vm.attribute(picked, name)

    return vm.merged(look_up)


def call(vm: NodeMachine, function: Value, arguments: Sequence[Value], keywords: Keywords) -> Value:
    given = [*arguments, *keywords.values()]

    def exactly() -> Value:
        return Machine.call(vm, function, arguments, keywords)

    match function:
        case Closure():
            return _follow(vm, function, arguments, keywords)
        case Method(receiver, name):
            return methods.call(vm, vm.pick(receiver), name, arguments, keywords)
        case Unknown(method=(receiver, name)):
            return methods.call(vm, receiver, name, arguments, keywords)
        case Partial():
            return exactly()
        case Const(real) if not is_stub(real):
            return _call_real(vm, real, arguments, keywords)
        case Native():
            return vm.or_else(exactly, lambda _: libraries.library_call(vm, given))
    if isinstance(vm.peek(function), Obj):
        return vm.or_else(exactly, lambda lost: unfollowed(vm, given, lost))
    return own_classes.call(vm, function, "__call__", arguments, keywords) or call_loosely(vm, function, given)


def call_loosely(vm: NodeMachine, function: Value, given: Sequence[Value]) -> Value:
    """A call whose function, or whose number of arguments, is not known."""
    target = getattr(function, "function", function)
    real = getattr(target, "value", None)
    if real is asyncio.gather:
        entries = [entry for value in given[:1] for entry in operations.entries_of(vm, vm.peek(value))]
        return vm.new(Many((*entries, (vm.maybe(), derived(types.ANY, *given)))))
    lost = getattr(vm.peek(function), "lost", None)
    if isinstance(function, Unknown) and function.method and function.method[1] == COMPUTED:
        return methods.call(vm, function.method[0], COMPUTED, given, {})
    vm.loses_control |= isinstance(real, type) and real.__name__ in construction.FIELDS
    builds_record = isinstance(real, type) and (classes.is_record(real) or classes.is_typed_dict(real))
    if isinstance(target, Closure) or (real is not None and is_own(vm, real) and not builds_record) or lost:
        return unfollowed(
            vm, given, lost or Lost("it is called with arguments that are not known", vm.location), target
        )
    return libraries.library_call(vm, [function, *given])


def _follow(vm: NodeMachine, function: Closure, arguments: Sequence[Value], keywords: Keywords) -> Value:
    given = [*arguments, *keywords.values()]

    def explored() -> list[Outcome] | Lost:
        with vm.budget.for_call((function.scope.file, function.node.lineno), given):
            return vm.outcomes_of(lambda: _run(vm, function, arguments, keywords))
        return Lost(budgets.TOO_LONG, Location(function.scope.file, function.node.lineno))

    found = vm.remembered(explored)
    return unfollowed(vm, given, found, function) if isinstance(found, Lost) else vm.resume(found)


def _run(vm: NodeMachine, function: Closure, arguments: Sequence[Value], keywords: Keywords) -> Value:
    """A coroutine is run at once, and a generator gives the list of what it yields."""
    if function.node in vm.active:
        raise Unsupported("recursion")
    scope = calls.enter(vm, function, arguments, keywords)
    scope.yielded = vm.new(Items(())) if source.is_generator(function.node) else None
    vm.active.append(function.node)
    try:
        result = calls.run(vm, function, scope)
    finally:
        vm.active.pop()
    vm.generated.update([scope.yielded] if scope.yielded else [])
    return scope.yielded or result


def unfollowed(vm: NodeMachine, given: Sequence[Value], lost: Lost, function: Value = NONE) -> Value:
    """The project's own code may do anything to what it can reach."""
    outer: list[Value] = []
    if isinstance(function, Closure):
        names = {node.id for node in ast.walk(function.node) if isinstance(node, ast.Name)}
        cells = [cell for name in sorted(names) if (cell := function.scope.find(name)) and not cell.read_only]
        given = [*given, *(cell.data for cell in cells)]
        outer = [cell.data for name in sorted(names) if (cell := function.scope.find(name)) and cell.read_only]
    escapes.escape(vm, [function, *given, *outer], through_code=True)
    vm.use(*given)
    vm.may_raise()
    for part in [part for value in given for part in parts_of(value)]:
        for alias in part.aliases if isinstance(part, Unknown) else ():
            vm.access(alias, "changes", vm.doubt(lost))
        if isinstance(part, Ref) and not part.read_only:
            vm.merged(functools.partial(vm.forget, part, lost=lost))
    return replace(derived(types.ANY, *given), lost=lost)


def _call_real(vm: NodeMachine, real: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
    given = [*arguments, *keywords.values()]

    def exactly() -> Value:
        return Machine.call(vm, Const(real), arguments, keywords)

    if isinstance(real, type) and (made := construction.made_by(vm, real, arguments, keywords)) is not None:
        return made
    if type(real) is functools.partial or (isinstance(real, MethodType) and is_own(vm, real.__func__)):
        return vm.or_else(exactly, lambda lost: unfollowed(vm, given, lost))
    if isinstance(real, MethodType) and isinstance(real.__self__, Runnable):
        return methods.call(vm, Const(real.__self__), real.__name__, arguments, keywords)
    if real is StateGraph:
        vm.unreadable.append(Lost(escapes.BUILDS_A_GRAPH, vm.location))
        return vm.summary(*given)
    if not is_own(vm, real) or is_tools_condition(real):
        inner = inspect.getattr_static(real, "__wrapped__", None)
        if isinstance(inner, FunctionType) and is_own(vm, inspect.unwrap(inner)):
            return _call_wrapped(vm, real, inner, arguments, keywords)
        return libraries.call_known(vm, real, arguments, keywords)
    if isinstance(real, FunctionType):
        result = vm.or_else(
            lambda: vm.call(calls.closure_of(vm, real), arguments, keywords), lambda lost: unfollowed(vm, given, lost)
        )
        return _annotated(result, real)
    if isinstance(real, type) and classes.is_record(real) and not classes.own_method(real, "__init__"):
        return construction.record_of(vm, real, arguments, keywords)
    return vm.or_else(exactly, lambda lost: unfollowed(vm, given, lost))


def _call_wrapped(vm: NodeMachine, wrapper: Any, inner: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
    """A library's decorator is taken to pass calls on, except one that dispatches or caches."""
    variants = dict.fromkeys([inner, *getattr(wrapper, "registry", {}).values()])
    result = vm.call(operations.one_among(vm, [Const(each) for each in variants]), arguments, keywords)
    if hasattr(wrapper, "cache_info") and objects_in(result):
        escapes.escape(vm, [result])
        vm.store_outside(result)
        return vm.from_outside()
    return result


def _annotated(result: Value, function: FunctionType) -> Value:
    """An unknown result is taken to be of the declared type."""
    declared = from_annotation(function.__annotations__.get("return", Any), function.__globals__)
    if not all(isinstance(member, types.Scalar | types.Choice) for member in types.members_of(declared)):
        return result

    def typed(option: Value) -> Value:
        untyped = isinstance(option, Unknown) and option.type == types.ANY
        return (
            Unknown(declared, subject=getattr(option, "subject", None), origins=origins_of(option))
            if untyped
            else option
        )

    return merge((guard, typed(option)) for guard, option in options_of(result))
