"""Calls of library functions, which are taken not to change their arguments unless they are known to."""

from __future__ import annotations

import asyncio
import bisect
import copy
import functools
import heapq
import itertools
import operator
import random
from collections.abc import Sequence
from dataclasses import replace
from types import FunctionType, MethodDescriptorType, MethodType, WrapperDescriptorType
from typing import TYPE_CHECKING, Any, cast

from lockstep_smt.frontends.langgraph.prebuilt import is_tools_condition
from lockstep_smt.inference import control, escapes, key_order, loops, methods, operations, outside
from lockstep_smt.inference.unknowns import (
    COMPUTED,
    Many,
    Unknown,
    among,
    derived,
    part_type,
    type_of,
)
from lockstep_smt.inference.volatility import package_of
from lockstep_smt.model import types
from lockstep_smt.symbolic import library
from lockstep_smt.symbolic.callables import Closure, Iterator, Keywords, Method, Partial
from lockstep_smt.symbolic.machine import Machine
from lockstep_smt.symbolic.values import NONE, Const, Items, Obj, Sym, Table, Value, options_of

if TYPE_CHECKING:
    from lockstep_smt.inference.machine import NodeMachine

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


def library_call(
    vm: NodeMachine, given: Sequence[Value], type_: types.Type = types.ANY, ordered: bool = True
) -> Unknown:
    """It may call back any function that it is given, any number of times, with parts of its other arguments."""
    given = [_consumed(vm, value) for value in given]
    callbacks = [option for value in given for _, option in options_of(value)]
    for callback in callbacks:
        if (count := _arity(vm, callback)) is not None:
            part = derived(types.ANY, *given, mode="in")
            loops.repeat(vm, functools.partial(_call_back, vm, callback, [part] * count))
    vm.use(*given, ordered=ordered)
    escapes.escape(vm, given)
    vm.may_raise()
    result = replace(derived(type_, *given), fresh=True)
    return cast(Unknown, key_order.text_from(vm, result, *given)) if type_ == types.STR else result


def _arity(vm: NodeMachine, callback: Value) -> int | None:
    """How many arguments it needs, if it is the project's own function or a method that changes its receiver."""
    match callback:
        case Closure(node):
            return len(node.args.args) - len(callback.defaults)
        case Partial(inner, arguments, keywords) if (count := _arity(vm, inner)) is not None:
            return max(0, count - len(arguments) - len(keywords))
        case Method(_, name) | Unknown(method=(_, name)) if name in methods.MUTATORS:
            return 1
        case Const(real) if among(real, _CHANGE_THEIR_FIRST):
            return 2
        case Const(FunctionType() as real) if outside.is_own(vm, real):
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


def call_known(vm: NodeMachine, real: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
    given = [*arguments, *keywords.values()]
    if is_tools_condition(real) and arguments and isinstance(vm.peek(arguments[0]), Table | Obj):
        key = next(iter(given[1:]), Const("messages"))
        state = arguments[0]
        if isinstance(name := getattr(vm.peek(key), "value", None), str):
            vm.use(vm.item(state, key) if isinstance(vm.peek(state), Table) else vm.attribute(state, name))
            return operations.one_among(vm, [Const("tools"), Const("__end__")])
    if real is asyncio.gather:
        return vm.new(Items(tuple(arguments)))
    if among(real, (asyncio.wait_for, asyncio.create_task, asyncio.ensure_future, asyncio.run)) and arguments:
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
        among(real, (setattr, getattr))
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
    if arguments and among(real, _CHANGE_THEIR_FIRST):
        methods.change_somehow(vm, vm.pick(arguments[0]), *arguments[1:])
        return Unknown()

    def summary(_: object = None) -> Value:
        return key_order.after_call(vm, real, _summarised(vm, real, given), arguments, keywords)

    if library.model_of(real) is None and not isinstance(real, type) and getattr(real, "__self__", None) is None:
        return summary()
    # These are lazy, so an unknown length would stop whatever consumes them.
    iterables = arguments if among(real, (zip, itertools.zip_longest, itertools.chain)) else arguments[:1]
    direct = vm.is_vague(*iterables) and real is not functools.partial
    return summary() if direct else vm.or_else(lambda: Machine.call(vm, Const(real), arguments, keywords), summary)


def _ties_are_equal(item: types.Type) -> bool:
    return all(map(_ties_are_equal, item.items)) if isinstance(item, types.TupleOf) else item in (types.STR, types.INT)


def _summarised(vm: NodeMachine, real: Any, given: Sequence[Value]) -> Value:
    first = vm.peek(given[0]) if given else NONE
    if real is bool and given:
        return Sym(bool, vm.truth(given[0]))
    if real is copy.copy and isinstance(first, Unknown):
        return vm.new(operations.copy_of(vm, first))
    if real is copy.deepcopy and given:
        vm.use(given[0])
        return methods.deep_copy(vm, given[0])
    if among(real, (sorted, tuple, set, reversed)) and isinstance(first, Many):
        library_call(vm, given[1:])
        return vm.new(Many(first.entries, set if real is set else list))
    # Sorting hides the order only of items that are equal when they tie.
    tied = among(real, (sorted, min, max)) and not _ties_are_equal(part_type(type_of(first)))
    ordered = not among(real, _IGNORE_ORDER) or len(given) > 1 or tied
    type_ = next((result for function, result in _RESULTS.items() if real is function), types.ANY)
    if real is sorted:
        type_ = types.ListOf(part_type(type_of(first), by_iteration=True))
    result = library_call(vm, given, type_, ordered)
    if package_of(real) in _REARRANGING_MODULES:
        result = replace(result, fresh=derived(types.ANY, *given).fresh)
    if among(real, (sorted, min, max)) and not ordered:
        # Its items cannot be changed, so nothing that is done with them goes back to the source.
        result = replace(result, aliases=())
    if among(real, _TESTS):
        return Sym(bool, vm.maybe())
    if real is len:
        return replace(result, nonnegative=True, subject=operations.subject_of(vm, first, "len({})"))
    if among(real, _PICK_AN_ITEM):
        return derived(types.ANY, result, mode="in")
    return result
