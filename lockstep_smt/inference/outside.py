"""Calls made by a node. The project's own functions are followed; a library is taken not to change its arguments."""

from __future__ import annotations

import ast
import asyncio
import bisect
import copy
import dataclasses
import functools
import heapq
import inspect
import itertools
import operator
import random
import sys
from collections.abc import Sequence
from dataclasses import replace
from types import FunctionType, MethodDescriptorType, MethodType, WrapperDescriptorType
from typing import TYPE_CHECKING, Any

from langchain_core.runnables import Runnable
from langgraph.graph import StateGraph

from lockstep_smt.frontends.langgraph.stubs import is_stub
from lockstep_smt.inference import budgets, control, escapes, methods, operations, own_classes
from lockstep_smt.inference.sharing import objects_in
from lockstep_smt.inference.unknowns import (
    COMPUTED,
    Lost,
    Made,
    Many,
    Unknown,
    derived,
    origins_of,
    part_type,
    parts_of,
    type_of,
)
from lockstep_smt.inference.volatility import is_installed, package_of
from lockstep_smt.model import types
from lockstep_smt.model.annotations import from_annotation
from lockstep_smt.model.graph import Location
from lockstep_smt.symbolic import calls, classes, library, source
from lockstep_smt.symbolic.callables import Closure, Iterator, Keywords, Method, Native, Partial
from lockstep_smt.symbolic.machine import Machine
from lockstep_smt.symbolic.merging import merge
from lockstep_smt.symbolic.paths import Outcome
from lockstep_smt.symbolic.signals import Unsupported
from lockstep_smt.symbolic.values import NONE, Const, Items, Obj, Ref, Sym, Table, Value, options_of

if TYPE_CHECKING:
    from lockstep_smt.inference.machine import NodeMachine

_FIELDS = {"Command": (), "Send": ("node", "arg"), "Overwrite": ("value",)}
_CHANGE_THEIR_FIRST = (
    *(random.shuffle, bisect.insort, bisect.insort_left, setattr, delattr),
    *(heapq.heappush, heapq.heappop, heapq.heapify, heapq.heappushpop, heapq.heapreplace),
    *(operator.setitem, operator.delitem, operator.iadd, operator.iconcat, operator.ior),
)
# What these return is made of their arguments.
_REARRANGING_MODULES = (
    "builtins",
    "copy",
    "itertools",
    "functools",
    "_functools",
    "_operator",
    "random",
    "collections",
)
_RESULTS: dict[Any, types.Type] = {
    len: types.INT,
    int: types.INT,
    float: types.FLOAT,
    str: types.STR,
    repr: types.STR,
    set: types.SetOf(types.ANY),
    frozenset: types.SetOf(types.ANY, frozenset),
    sorted: types.ListOf(types.ANY),
    tuple: types.ListOf(types.ANY, tuple),
}
_IGNORE_ORDER = (len, set, frozenset, sorted, min, max, any, all, bool)
_TESTS = (isinstance, hasattr, callable, any, all)
_PICK_AN_ITEM = (min, max, next, getattr, random.choice, functools.reduce, operator.getitem)


def _among(real: Any, functions: Sequence[Any]) -> bool:
    return any(real is function for function in functions)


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
            return vm.or_else(exactly, lambda _: library_call(vm, given))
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
    vm.loses_control |= isinstance(real, type) and real.__name__ in _FIELDS
    builds_record = isinstance(real, type) and (classes.is_record(real) or classes.is_typed_dict(real))
    if isinstance(target, Closure) or (real is not None and is_own(vm, real) and not builds_record) or lost:
        return unfollowed(
            vm, given, lost or Lost("it is called with arguments that are not known", vm.location), target
        )
    return library_call(vm, [function, *given])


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


def library_call(
    vm: NodeMachine, given: Sequence[Value], type_: types.Type = types.ANY, ordered: bool = True
) -> Unknown:
    """It may call back any function that it is given, any number of times, with parts of its other arguments."""
    given = [_consumed(vm, value) for value in given]
    callbacks = [option for value in given for _, option in options_of(value)]
    for callback in callbacks:
        if (count := _arity(vm, callback)) is not None:
            part = derived(types.ANY, *given, mode="in")
            control.repeat(vm, functools.partial(_call_back, vm, callback, [part] * count))
    vm.use(*given, ordered=ordered)
    escapes.escape(vm, given)
    vm.may_raise()
    return replace(derived(type_, *given), fresh=True)


def _arity(vm: NodeMachine, callback: Value) -> int | None:
    """How many arguments it needs, if it is the project's own function or a method that changes its receiver."""
    match callback:
        case Closure(node):
            return len(node.args.args) - len(callback.defaults)
        case Partial(inner, arguments, keywords) if (count := _arity(vm, inner)) is not None:
            return max(0, count - len(arguments) - len(keywords))
        case Method(_, name) | Unknown(method=(_, name)) if name in methods.MUTATORS:
            return 1
        case Const(real) if _among(real, _CHANGE_THEIR_FIRST):
            return 2
        case Const(FunctionType() as real) if is_own(vm, real):
            return real.__code__.co_argcount
        case Const(MethodType() as real) if (count := _arity(vm, Const(real.__func__))) is not None:
            return count - 1
        case Const(functools.partial() as real) if (count := _arity(vm, Const(real.func))) is not None:
            return max(0, count - len(real.args) - len(real.keywords))
    return None


def _call_back(vm: NodeMachine, callback: Value, arguments: Sequence[Value]) -> None:
    vm.calling_back += 1
    try:
        vm.use(vm.call(callback, arguments))
    finally:
        vm.calling_back -= 1


def _consumed(vm: NodeMachine, value: Value) -> Value:
    if not any(isinstance(option, Iterator) for _, option in options_of(value)):
        return value
    collected = vm.new(Items(()))
    vm.merged(lambda: control.extend(vm, collected, value))
    return collected


def _call_real(vm: NodeMachine, real: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
    given = [*arguments, *keywords.values()]

    def exactly() -> Value:
        return Machine.call(vm, Const(real), arguments, keywords)

    if isinstance(real, type) and (made := _made(vm, real, arguments, keywords)) is not None:
        return made
    if type(real) is functools.partial or (isinstance(real, MethodType) and is_own(vm, real.__func__)):
        return vm.or_else(exactly, lambda lost: unfollowed(vm, given, lost))
    if isinstance(real, MethodType) and isinstance(real.__self__, Runnable):
        return methods.call(vm, Const(real.__self__), real.__name__, arguments, keywords)
    if real is StateGraph:
        vm.unreadable.append(Lost(escapes.BUILDS_A_GRAPH, vm.location))
        return vm.summary(*given)
    if not is_own(vm, real):
        inner = inspect.getattr_static(real, "__wrapped__", None)
        if isinstance(inner, FunctionType) and is_own(vm, inspect.unwrap(inner)):
            return _call_wrapped(vm, real, inner, arguments, keywords)
        return _call_library(vm, real, arguments, keywords)
    if isinstance(real, FunctionType):
        result = vm.or_else(
            lambda: vm.call(calls.closure_of(vm, real), arguments, keywords), lambda lost: unfollowed(vm, given, lost)
        )
        return _annotated(result, real)
    if isinstance(real, type) and classes.is_record(real) and not classes.own_method(real, "__init__"):
        return _record(vm, real, arguments, keywords)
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


def adopted(vm: NodeMachine, thing: Any) -> Made | None:
    """A Command, Send or Overwrite that was made when the module was imported."""
    cls = type(thing)
    if cls.__name__ not in _FIELDS or package_of(cls) != "langgraph":
        return None
    names = _FIELDS[cls.__name__] or ("graph", "update", "goto")
    fields = {name: vm.adopt(getattr(thing, name)) for name in names}
    return Made(cls.__name__, fields, vm.location, frozenset(objects_in(fields.get("arg", NONE))))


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


def _made(vm: NodeMachine, cls: type, arguments: Sequence[Value], keywords: Keywords) -> Value | None:
    if package_of(cls) == "langgraph" and cls.__name__ in _FIELDS:
        fields = {**dict(zip(_FIELDS[cls.__name__], arguments, strict=False)), **keywords}
        older = frozenset(ref for ref in objects_in(fields.get("arg", NONE)) if ref.born <= vm.repeat_started)
        return Made(cls.__name__, fields, vm.location, older)
    messages = sys.modules.get("langchain_core.messages")
    if messages is not None and issubclass(cls, messages.BaseMessage):
        role = {"RemoveMessage": "remove", "HumanMessage": "human", "SystemMessage": "system"}.get(cls.__name__, "ai")
        first = dict(zip(["id" if role == "remove" else "content"], arguments, strict=False))
        return Made("message", {**first, **keywords, "role": Const(role)}, vm.location)
    return None


def _record(vm: NodeMachine, cls: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
    """A model leaves out a None that it was not given, as LangGraph does not write it."""
    if classes.is_model(cls) and not classes.is_plain_model(cls):
        lost = Lost(f"`{cls.__name__}` has validators or aliases", vm.location)
        made = library_call(vm, [*arguments, *keywords.values()], from_annotation(cls))
        return replace(made, lost=lost, aliases=tuple(replace(alias, mode="holds") for alias in made.aliases))
    if classes.is_model(cls):
        defaults = {name: field.default for name, field in cls.model_fields.items()}
    else:
        defaults = {field.name: field.default for field in dataclasses.fields(cls)}
    given = {**dict(zip(defaults, arguments, strict=False)), **keywords}
    fields = {}
    for name, default in defaults.items():
        if name in given:
            # A None that is given is written, unlike that of a state that is handed back.
            explicit = default is None and isinstance(item := given[name], Unknown)
            fields[name] = replace(item, echo=None) if explicit and isinstance(item, Unknown) else given[name]
        elif default is not None or not classes.is_model(cls):
            fields[name] = Const(default) if type(default) in (int, str, bool, float, type(None)) else Unknown()
    built = vm.new(Obj(cls, tuple(fields.items())))
    if (hook := classes.own_method(cls, "__post_init__")) is not None:
        vm.call(Const(hook), [built, *(value for name, value in given.items() if name not in defaults)])
    return built


def _call_library(vm: NodeMachine, real: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
    given = [*arguments, *keywords.values()]
    if real is asyncio.gather:
        return vm.new(Items(tuple(arguments)))
    if _among(real, (asyncio.wait_for, asyncio.create_task, asyncio.ensure_future, asyncio.run)) and arguments:
        return arguments[0]
    if real is asyncio.to_thread and arguments:
        return vm.call(arguments[0], arguments[1:], keywords)
    if real is dict and len(arguments) < 2:
        built = vm.new(Table())
        for name, value in [(None, argument) for argument in arguments] + list(keywords.items()):
            vm.merged(lambda: vm.set_item(built, Const(name), value) if name else operations.update(vm, built, value))  # noqa: B023
        return built
    if real is list and len(arguments) == 1:
        control.extend(vm, built := vm.new(Items(())), arguments[0])
        return built
    if (
        _among(real, (setattr, getattr))
        and len(arguments) > 1
        and isinstance(name_ := getattr(vm.peek(arguments[1]), "value", None), str)
    ):
        if real is setattr:
            vm.set_attribute(arguments[0], name_, arguments[-1])
            return NONE
        if isinstance(vm.peek(arguments[0]), Unknown):
            return operations.one_among(vm, [vm.attribute(arguments[0], name_), *arguments[2:]])
    if real is getattr and len(arguments) > 1 and not isinstance(vm.peek(arguments[1]), Const):
        return replace(derived(types.ANY, _summarised(vm, real, given), mode="in"), method=(arguments[0], COMPUTED))
    if real is vars and len(arguments) == 1 and isinstance(vm.peek(arguments[0]), Unknown):
        return vm.attribute(arguments[0], "__dict__")
    is_unbound = isinstance(real, MethodDescriptorType | WrapperDescriptorType)
    if is_unbound and arguments and vm.is_vague(arguments[0]):
        return methods.call(vm, vm.pick(arguments[0]), real.__name__, arguments[1:], keywords)
    if arguments and _among(real, _CHANGE_THEIR_FIRST):
        methods.change_somehow(vm, vm.pick(arguments[0]), *arguments[1:])
        return Unknown()

    def summary(_: object = None) -> Value:
        return _summarised(vm, real, given)

    if library.model_of(real) is None and not isinstance(real, type) and getattr(real, "__self__", None) is None:
        return summary()
    # These are lazy, so an unknown length would stop whatever consumes them.
    iterables = arguments if _among(real, (zip, itertools.zip_longest, itertools.chain)) else arguments[:1]
    direct = vm.is_vague(*iterables) and real is not functools.partial
    return summary() if direct else vm.or_else(lambda: Machine.call(vm, Const(real), arguments, keywords), summary)


def _summarised(vm: NodeMachine, real: Any, given: Sequence[Value]) -> Value:
    first = vm.peek(given[0]) if given else NONE
    if real is bool and given:
        return Sym(bool, vm.truth(given[0]))
    if real is copy.copy and isinstance(first, Unknown):
        return vm.new(operations.copy_of(vm, first))
    if real is copy.deepcopy and given:
        vm.use(given[0])
        return methods.deep_copy(vm, given[0])
    if _among(real, (sorted, tuple, set, reversed)) and isinstance(first, Many):
        library_call(vm, given[1:])
        return vm.new(Many(first.entries, set if real is set else list))
    # Sorting hides the order only of items that are equal when they tie.
    tied = _among(real, (sorted, min, max)) and part_type(type_of(first)) not in (types.STR, types.INT)
    ordered = not _among(real, _IGNORE_ORDER) or len(given) > 1 or tied
    type_ = next((result for function, result in _RESULTS.items() if real is function), types.ANY)
    if real is sorted:
        type_ = types.ListOf(part_type(type_of(first), by_iteration=True))
    result = library_call(vm, given, type_, ordered)
    if package_of(real) in _REARRANGING_MODULES:
        result = replace(result, fresh=derived(types.ANY, *given).fresh)
    if _among(real, _TESTS):
        return Sym(bool, vm.maybe())
    if real is len:
        return replace(result, nonnegative=True, subject=operations.subject_of(vm, first, "len({})"))
    if _among(real, _PICK_AN_ITEM):
        return derived(types.ANY, result, mode="in")
    return result
