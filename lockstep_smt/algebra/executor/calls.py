"""Call a value: run a Python function from its source, or use the model of a built-in."""

from __future__ import annotations

import ast
import builtins
import functools
import itertools
import math
import sys
import types
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from lockstep_smt.algebra.executor import library, methods, records, stand_ins, statements
from lockstep_smt.algebra.executor.callables import (
    UNBOUND,
    Closure,
    Keywords,
    Method,
    Partial,
    Primitive,
    Scope,
    Visitor,
    apply_model,
    keyword_table,
)
from lockstep_smt.algebra.executor.expressions import evaluate
from lockstep_smt.algebra.executor.heap import OUTLIVES_CALL
from lockstep_smt.algebra.executor.signals import RETURN, Exit, Impure, Raised, Unsupported
from lockstep_smt.algebra.executor.values import NONE, Const, Items, Obj, Value, is_set
from lockstep_smt.model.graph import Location
from lockstep_smt.notation import source
from lockstep_smt.notation.classes import own_method

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.machine import Machine

DEEPEST_CALL = 8
_CONSUMER = object()
_IMPURE_MODULES = (
    "time",
    "datetime",
    "random",
    "_random",
    "secrets",
    "uuid",
    "os",
    "posix",
    "io",
    "_io",
    "logging",
    "socket",
)
_IMPURE_BUILTINS = (print, input, open, id, hash)


def call(vm: Machine, function: Value, arguments: Sequence[Value], keywords: Keywords) -> Value:
    match function:
        case Closure():
            if isinstance(function.node, ast.AsyncFunctionDef):
                raise Unsupported("a coroutine function")
            run = _generator if source.is_generator(function.node) else _run
            return run(vm, function, _enter(vm, function, arguments, keywords))
        case Partial(inner, leading, named):
            return vm.call(inner, [*leading, *arguments], {**named, **keywords})
        case Primitive(implementation):
            return implementation(arguments, keywords)
        case Method(receiver, name):
            return methods.call_method(vm, receiver, name, arguments, keywords)
        case Const(real):
            return _call_real(vm, real, arguments, keywords)
    if isinstance(vm.look(function), Obj):
        return vm.call(vm.attribute(function, "__call__"), arguments, keywords)
    raise Unsupported("calling something that is not a known function")


def _call_real(vm: Machine, real: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
    name = getattr(real, "__qualname__", type(real).__name__)
    hypothesis = vm.hypothesis if vm.depth and len(arguments) == 2 and not keywords else None
    if hypothesis and real is hypothesis.function and (merged := hypothesis.merged(*map(vm.look, arguments))):
        return merged
    if (model := library.model_of(real)) is not None:
        return apply_model(model, name, [vm, *arguments], keywords)
    if (unwrapped := _unwrapped(vm, real)) is not None:
        return vm.call(unwrapped, arguments, keywords)
    owner = getattr(real, "__self__", None)
    module = getattr(real, "__module__", None) or (owner if isinstance(owner, type) else type(owner)).__module__
    if module.partition(".")[0] in _IMPURE_MODULES or any(real is impure for impure in _IMPURE_BUILTINS):
        raise Impure(f"`{name}`, which reads or changes the outside world")
    if isinstance(real, type) and module.partition(".")[0] not in sys.stdlib_module_names:
        return records.construct(vm, real, arguments, keywords)
    if isinstance(real, types.FunctionType) and not _is_standard(real):
        return vm.call(_closure_of(vm, real), arguments, keywords)
    cls: type = type(real)
    if not isinstance(real, type) and isinstance(own_method(cls, "__call__"), types.FunctionType):
        return vm.call(vm.attribute(Const(real), "__call__"), arguments, keywords)
    raise Unsupported(f"the call to `{name}`")


def _is_standard(function: types.FunctionType) -> bool:
    return function.__code__.co_filename.startswith("<frozen") or (
        function.__globals__.get("__name__", "").partition(".")[0] in sys.stdlib_module_names
    )


def _unwrapped(vm: Machine, real: Any) -> Value | None:
    if type(real) is functools.partial:
        named = {name: vm.adopt(value) for name, value in real.keywords.items()}
        return Partial(vm.adopt(real.func), [vm.adopt(argument) for argument in real.args], named)
    if isinstance(real, types.MethodType):
        return Partial(vm.adopt(real.__func__), [vm.adopt(real.__self__)])
    if isinstance(real, types.MethodDescriptorType | types.WrapperDescriptorType):
        return Primitive(lambda arguments, named: _unbound(vm, real, arguments, named))
    if isinstance(real, types.BuiltinMethodType) and type(real.__self__) in (list, tuple, dict, set, frozenset, str):
        return Method(vm.adopt(real.__self__), real.__name__)
    if isinstance(real, types.GenericAlias):
        return Const(real.__origin__)
    return library.getter_of(vm, real)


def _unbound(vm: Machine, descriptor: Any, arguments: Sequence[Value], keywords: Keywords) -> Value:
    if not arguments or library.class_of(vm, arguments[0]) is not descriptor.__objclass__:
        raise Unsupported(f"`{descriptor.__qualname__}` on a value of another class")
    return vm.call(Method(arguments[0], descriptor.__name__), arguments[1:], keywords)


def _closure_of(vm: Machine, function: types.FunctionType) -> Closure:
    if (node := source.definition(function)) is None:
        raise Unsupported(f"`{function.__name__}`, whose source is missing or has changed since it was imported")
    cells = {}
    for name, cell in zip(function.__code__.co_freevars, function.__closure__ or (), strict=True):
        try:
            cells[name] = vm.new(vm.adopt(cell.cell_contents), is_variable=True)
        except ValueError:
            cells[name] = vm.new(UNBOUND, is_variable=True)
        cells[name].read_only = OUTLIVES_CALL
    scope = Scope(cells, None, function.__globals__, function.__code__.co_filename)
    named = {name: vm.adopt(value) for name, value in (function.__kwdefaults__ or {}).items()}
    return Closure(node, scope, [vm.adopt(value) for value in function.__defaults__ or ()], named)


def _enter(vm: Machine, function: Closure, arguments: Sequence[Value], keywords: Keywords) -> Scope:
    """The scope of a call, with its parameters bound."""
    signature, left = function.node.args, dict(keywords)
    positional = [parameter.arg for parameter in (*signature.posonlyargs, *signature.args)]
    given = dict(zip(positional, arguments, strict=False))
    for parameter in (*signature.args, *signature.kwonlyargs):
        if parameter.arg in left:
            if parameter.arg in given:
                raise Raised(TypeError)
            given[parameter.arg] = left.pop(parameter.arg)
    given = {**dict(zip(positional[::-1], function.defaults[::-1], strict=False)), **function.keyword_defaults, **given}
    extra = tuple(arguments[len(positional) :])
    missing = len(given) < len(positional) + len(signature.kwonlyargs)
    if missing or (extra and not signature.vararg) or (left and not signature.kwarg):
        raise Raised(TypeError)
    if signature.vararg:
        given[signature.vararg.arg] = Items(extra, tuple)
    if signature.kwarg:
        given[signature.kwarg.arg] = vm.new(keyword_table(left))
    variables = {name: vm.new(given.get(name, UNBOUND), is_variable=True) for name in source.local_names(function.node)}
    return Scope(variables, function.scope, function.scope.module, function.scope.file)


def _generator(vm: Machine, function: Closure, scope: Scope) -> Value:
    """Its body runs when it is used. The consumer's jumps pass through it, and must not be taken for its own."""
    if any(isinstance(node, ast.Try) for node in source.own_nodes(function.node)):
        raise Unsupported("`try` in a generator function")

    def each(visit: Visitor) -> None:
        def emit(item: Value) -> None:
            try:
                visit(item)
            except Raised:
                raise
            except Exit as jump:
                raise Exit((_CONSUMER, jump.kind), jump.value) from None

        try:
            _run(vm, function, replace(scope, emit=emit))
        except Exit as jump:
            if isinstance(jump.kind, tuple) and jump.kind[0] is _CONSUMER:
                raise Exit(jump.kind[1], jump.value) from None
            raise

    return vm.iterator(each)


def call_spread(vm: Machine, function: Value, leading: Sequence[Value], items: Value) -> Value:
    """`function(*leading, *items)`, for a list of any length."""
    match function:
        case Const(math.gcd | math.lcm):
            return vm.call(Const(stand_ins.of_integers), [function, Items(tuple(leading), tuple), items])
        case Const(builtins.max | builtins.min) if len(leading) > 1 or (leading and vm.holds(items)):
            return vm.call(function, [vm.binary("add", vm.new(Items(tuple(leading))), items)])
        case Const(itertools.chain):
            return vm.call(function, [*leading, vm.call(Const(stand_ins.flattened), [items])])
        case Method(receiver, "union" | "update" | "difference" | "difference_update") if is_set(vm.look(receiver)):
            return vm.call(function, [*leading, vm.call(Const(stand_ins.flattened), [items])])
    raise Unsupported("unpacking a list of any length")


def _run(vm: Machine, function: Closure, scope: Scope) -> Value:
    if vm.depth >= DEEPEST_CALL:
        raise Unsupported(f"recursion, or calls nested more than {DEEPEST_CALL} deep")
    node, caller = function.node, vm.location

    def body() -> Value:
        if isinstance(node, ast.Lambda):
            vm.location = Location(scope.file, node.lineno, node.col_offset + 1)
            return evaluate(vm, node.body, scope)
        try:
            statements.run_block(vm, node.body, scope)
        except Exit as jump:
            if jump.kind != RETURN:
                raise
            return jump.value or NONE
        return NONE

    vm.depth += 1
    try:
        return vm.merged(body)
    finally:
        vm.depth -= 1
        vm.location = caller
