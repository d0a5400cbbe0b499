"""Start the executor on a user's function, so that a failure costs precision and not the report."""

import functools
import inspect
from collections.abc import Mapping, Sequence
from typing import Any

from lockstep_smt.inference.escapes import escape
from lockstep_smt.inference.machine import NodeMachine
from lockstep_smt.inference.operations import entries_of
from lockstep_smt.inference.unknowns import Lost, Unknown, derived, type_of
from lockstep_smt.inference.volatility import is_installed
from lockstep_smt.model import types
from lockstep_smt.model.graph import Location
from lockstep_smt.model.limits import deep_recursion
from lockstep_smt.symbolic.signals import DeadPath
from lockstep_smt.symbolic.values import NONE, Const, Items, Value


def innermost(function: Any) -> Any:
    while True:
        function = inspect.unwrap(function) if inspect.isfunction(function) else function
        if isinstance(function, functools.partial) or inspect.ismethod(function):
            function = getattr(function, "func", None) or function.__func__  # type: ignore[union-attr]
        else:
            return function if inspect.isfunction(function) else getattr(type(function), "__call__", function)  # noqa: B004


def location_of(function: Any) -> Location | None:
    code = getattr(innermost(function), "__code__", None)
    return Location(code.co_filename, code.co_firstlineno) if code and not is_installed(code.co_filename) else None


def result_of(vm: NodeMachine, function: Any, arguments: Sequence[Value], keywords: Mapping[str, Value]) -> Value:
    """A generator's last item is its result."""
    vm.location = location_of(function)
    try:
        with deep_recursion():
            result = vm.merged(lambda: vm.call(Const(function), arguments, keywords))
            return vm.merged(lambda: _final(vm, vm.pick(result)))
    except DeadPath:
        lost = Lost("every path through it seems to raise", vm.location)
    except RecursionError:
        lost = Lost("it nests too deeply", vm.location)
    except Exception as error:
        lost = Lost(f"its analysis failed with {type(error).__name__}: {error}", vm.location)
    escape(vm, [Const(function)], through_code=True)
    return unread(vm, Items((*arguments, *keywords.values())), lost)


def _final(vm: NodeMachine, result: Value) -> Value:
    if result not in vm.generated:
        return result
    items = vm.peek(result)
    parts = [item for _, item in entries_of(vm, items)]
    # A RunnableLambda adds up its chunks where it can.
    addable = any(type_of(vm.peek(vm.pick(part))) in (types.STR, types.ListOf(types.ANY)) for part in parts)
    if addable and (len(parts) > 1 or not isinstance(items, Items)):
        vm.loses_control = True
        return derived(types.ListOf(types.ANY), result)
    return vm.item(result, Const(-1)) if vm.holds(result) else NONE


def unread(vm: NodeMachine, given: Value, lost: Lost) -> Unknown:
    """Code that cannot be read may change whatever it is given."""
    vm.use(given)
    for alias in derived(types.ANY, given, mode="in").aliases:
        vm.access(alias, "changes", vm.doubt(lost))
    return Unknown(lost=lost)
