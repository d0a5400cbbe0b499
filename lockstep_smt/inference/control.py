"""The expressions that node inference treats differently from the reducer prover."""

from __future__ import annotations

import ast
import functools
import inspect
from collections.abc import Sequence
from typing import TYPE_CHECKING

from lockstep_smt.inference import key_order, operations, outside
from lockstep_smt.inference.unknowns import Lost, Many, Unknown, origins_of, parts_of
from lockstep_smt.model import types
from lockstep_smt.smt import terms as t
from lockstep_smt.symbolic import source
from lockstep_smt.symbolic.callables import Closure, Keywords, Partial, Scope
from lockstep_smt.symbolic.signals import Unsupported
from lockstep_smt.symbolic.values import NONE, Const, Items, Ref, Table, Value, options_of

if TYPE_CHECKING:
    from lockstep_smt.inference.machine import NodeMachine

_MOST_ALTERNATIVES = 12
_SEE_EVERY_VARIABLE = ((Const(locals), 0), (Const(vars), 0), (Const(eval), 1), (Const(exec), 1))
_MOST_OPTIONAL_KEYWORDS = 2


def evaluate(vm: NodeMachine, node: ast.expr, scope: Scope) -> Value | None:
    match node:
        case ast.Await(value):
            return vm.evaluate(value, scope)
        case ast.Yield(yielded) if scope.yielded is not None:
            operations.append(vm, scope.yielded, NONE if yielded is None else vm.evaluate(yielded, scope))
            return Unknown()
        case ast.JoinedStr(parts):
            return _text(vm, parts, scope)
        case ast.Call():
            return _call(vm, node, scope)
        case ast.Dict(keys, values):
            built = vm.new(Table())
            for key, item in zip(keys, values, strict=True):
                entry = (NONE if key is None else vm.evaluate(key, scope)), vm.evaluate(item, scope)
                vm.merged(lambda: vm.set_item(built, *entry) if key else operations.update(vm, built, entry[1]))  # noqa: B023
            return built
        case ast.List(parts) | ast.Tuple(parts) if any(isinstance(part, ast.Starred) for part in parts):
            built = vm.new(Items(()))
            for part in parts:
                spread = (
                    vm.evaluate(part.value, scope)
                    if isinstance(part, ast.Starred)
                    else Items((vm.evaluate(part, scope),))
                )
                vm.merged(lambda: extend(vm, built, spread))  # noqa: B023
            return built
    return None


def extend(vm: NodeMachine, target: Value, iterable: Value) -> None:
    data = vm.peek(iterable)
    if isinstance(data, Items | Many | Unknown):
        key_order.note(vm, target, key_order.of_items(vm, iterable))
        operations.extend(vm, target, data)
    else:
        vm.for_each(iterable, lambda item: operations.append(vm, target, item))


def _text(vm: NodeMachine, parts: Sequence[ast.expr], scope: Scope) -> Value:
    pieces = [
        vm.evaluate(getattr(part, "value", part) if isinstance(part, ast.FormattedValue) else part, scope)
        for part in parts
    ]
    plain = all(not isinstance(p, ast.FormattedValue) or (p.conversion == -1 and p.format_spec is None) for p in parts)
    options = [option for piece in pieces for _, option in options_of(piece)]
    few = len(options) - len(pieces) < _MOST_ALTERNATIVES
    if plain and few and all(isinstance(option, Const) and type(option.value) in (str, int) for option in options):
        return vm.merged(lambda: Const("".join(str(getattr(vm.pick(piece), "value", "")) for piece in pieces)))
    vm.use(*pieces)
    return key_order.text_from(vm, Unknown(types.STR, origins=origins_of(*pieces)), NONE, *pieces)


def _call(vm: NodeMachine, node: ast.Call, scope: Scope) -> Value:
    if isinstance(node.func, ast.Attribute) and _is_super(node.func.value):
        function: Value = _inherited(vm, node.func.attr, scope)
    elif isinstance(node.func, ast.Attribute):
        function = outside.method_of(vm, vm.evaluate(node.func.value, scope), node.func.attr)
    else:
        function = vm.evaluate(node.func, scope)
    arguments: list[Value] = []
    keywords: dict[str, Value] = {}
    exact = True
    for argument in node.args:
        value = vm.evaluate(argument.value if isinstance(argument, ast.Starred) else argument, scope)
        known = vm.peek(value) if isinstance(argument, ast.Starred) else Items((value,))
        exact &= isinstance(known, Items)
        arguments += known.items if isinstance(known, Items) else [value]
    for keyword in node.keywords:
        value = vm.evaluate(keyword.value, scope)
        if keyword.arg is not None:
            keywords[keyword.arg] = value
        elif isinstance(known := vm.peek(value), Table) and _can_be_spread(known):
            keywords.update({getattr(e.key, "value", ""): e.value for e in known.entries if vm.branch(e.guard)})
        else:
            exact = False
            arguments.append(value)
    if isinstance(function, Const) and (function, len(arguments)) in _SEE_EVERY_VARIABLE:
        return with_every_variable(vm, arguments, scope)
    if function == Const(globals):
        vm.volatile.attributes.update(name for name, held in scope.module.items() if _is_data(held))
        return vm.from_outside()
    if exact and node in vm.deferred and _runs_later(function):
        return _call_later(vm, function, arguments, keywords)
    if exact:
        return vm.merged(lambda: vm.call(function, arguments, keywords))
    return vm.merged(lambda: outside.call_loosely(vm, vm.pick(function), [*arguments, *keywords.values()]))


def _is_super(node: ast.expr) -> bool:
    return isinstance(node, ast.Call) and isinstance(node.func, ast.Name) and node.func.id == "super"


def _inherited(vm: NodeMachine, name: str, scope: Scope) -> Value:
    """`super().name`. A subclass may put other classes in between, so the receiver's own class decides if known."""
    method, cell = vm.active[-1], scope.find("__class__")
    parameters = [*method.args.posonlyargs, *method.args.args]
    if cell is None or not parameters or not isinstance(owner := getattr(cell.data, "value", None), type):
        raise Unsupported("this use of `super`")
    receiver = vm.pick(vm.evaluate(ast.Name(parameters[0].arg), scope))
    data = vm.peek(receiver)
    actual = type(data.value) if isinstance(data, Const) else getattr(getattr(data, "type", data), "cls", owner)
    order = (actual if owner in getattr(actual, "__mro__", ()) else owner).__mro__
    member = next((vars(base)[name] for base in order[order.index(owner) + 1 :] if name in vars(base)), None)
    function = getattr(member, "__func__", None) or getattr(member, "_meth", member)
    return Const(function) if isinstance(member, staticmethod) else Partial(Const(function), [receiver])


def _is_data(held: object) -> bool:
    return not callable(held) and not inspect.ismodule(held)


def _runs_later(function: Value) -> bool:
    function = getattr(function, "function", function)
    if isinstance(function, Closure):
        return isinstance(function.node, ast.AsyncFunctionDef) or source.is_generator(function.node)
    real = inspect.unwrap(raw) if inspect.isfunction(raw := getattr(function, "value", None)) else None
    return inspect.iscoroutinefunction(real) or inspect.isgeneratorfunction(real) or inspect.isasyncgenfunction(real)


def _is_the_state(ref: Ref) -> bool:
    return any(isinstance(part, Unknown) and part.echo for part in parts_of(ref))


def _call_later(vm: NodeMachine, function: Value, arguments: Sequence[Value], keywords: Keywords) -> Value:
    """The body is run now, but really runs later. So the local objects that it can reach are no longer known."""
    reached = [*arguments, *keywords.values()]
    if isinstance(function, Closure):
        cells = (function.scope.find(node.id) for node in ast.walk(function.node) if isinstance(node, ast.Name))
        reached += [cell.data for cell in cells if cell]
    local = [part for value in reached for part in parts_of(value) if isinstance(part, Ref) and not part.read_only]
    lost = Lost("a generator or coroutine may use it at a later time", vm.location)
    for ref in (ref for ref in local if not _is_the_state(ref)):
        vm.merged(functools.partial(vm.forget, ref, lost=lost))
    return vm.merged(lambda: vm.call(function, arguments, keywords))


def with_every_variable(
    vm: NodeMachine, code: Sequence[Value], scope: Scope, why: str = "it runs code given as text"
) -> Value:
    """`locals()` reads each variable in sight, and `eval` or `exec` may also change what they hold."""
    variables: list[Value] = []
    enclosing: Scope | None = scope
    while enclosing is not None:
        variables += [variable.data for variable in enclosing.variables.values()]
        enclosing = enclosing.parent
    if not code:
        return vm.summary(*variables)
    return outside.unfollowed(vm, [*code, *variables], Lost(why, vm.location))


def _can_be_spread(table: Table) -> bool:
    """Each key that may be absent doubles the calls to follow."""
    optional = sum(entry.guard is not t.TRUE for entry in table.entries)
    return optional <= _MOST_OPTIONAL_KEYWORDS and all(isinstance(entry.key, Const) for entry in table.entries)
