"""The statements that node inference treats differently from the reducer prover."""

from __future__ import annotations

import ast
import contextlib
from collections.abc import Sequence
from typing import TYPE_CHECKING

from lockstep_smt.inference import control, loops, operations, outside
from lockstep_smt.inference.unknowns import Lost, Many, Unknown, derived
from lockstep_smt.inference.volatility import rebound_in
from lockstep_smt.model import types
from lockstep_smt.symbolic import statements
from lockstep_smt.symbolic.callables import Scope
from lockstep_smt.symbolic.expressions import bind, condition
from lockstep_smt.symbolic.signals import BREAK, Exit, Raised
from lockstep_smt.symbolic.values import NONE, Const, Items, Obj

if TYPE_CHECKING:
    from lockstep_smt.inference.machine import NodeMachine


def execute(vm: NodeMachine, node: ast.stmt, scope: Scope) -> bool:
    """False if the executor's own treatment will do."""
    if isinstance(node, ast.Assign | ast.AnnAssign) and node.value is not None:
        vm.deferred.add(node.value)
    match node:
        case ast.With(items, body) | ast.AsyncWith(items, body):
            vm.deferred.update(item.context_expr for item in items)
            suppresses = [_enter(vm, item, scope) for item in items]
            _guarded(vm, body, [ast.ExceptHandler(None, None, [])] if any(suppresses) else [], [], scope)
        case ast.Try(body, handlers, orelse, final):
            try:
                _guarded(vm, body, handlers, orelse, scope)
            except Exit:
                statements.run_block(vm, final, scope)
                raise
            statements.run_block(vm, final, scope)
        case ast.AsyncFor():
            statements.loop(vm, node, scope)
        case ast.While():
            _while(vm, node, scope)
        case ast.Raise(raised, cause):
            if raised is not None and "ParentCommand" in ast.unparse(raised):
                vm.unreadable.append(Lost("it raises ParentCommand", vm.location))
            if vm.catching:
                parts = (
                    [*raised.args, *(k.value for k in raised.keywords)] if isinstance(raised, ast.Call) else [raised]
                )
                vm.raised += [vm.evaluate(part, scope) for part in (*parts, cause) if part is not None]
            raise Raised(Exception)
        case ast.Import(names) | ast.ImportFrom(_, names):
            bound = [alias.asname or alias.name.partition(".")[0] for alias in names]
            vm.or_else(
                lambda: statements.execute(vm, node, scope), lambda lost: _unimported(vm, node, bound, lost, scope)
            )
        case ast.Assign([ast.Name(name)], value) | ast.AugAssign(ast.Name(name), _, value) if (
            scope.find(name) is None and name in rebound_in(scope.file).variables
        ):
            vm.use(stored := vm.evaluate(value, scope))
            vm.store_outside(stored)
        case ast.ClassDef(name, _, _, body):
            # Its methods may reach any variable in sight.
            has_code = any(isinstance(part, ast.FunctionDef | ast.AsyncFunctionDef) for part in body)
            made = (
                control.with_every_variable(vm, [NONE], scope, "it defines a class with methods")
                if has_code
                else Unknown()
            )
            bind(vm, ast.Name(name), made, scope)
        case ast.Global():
            pass
        case _:
            return False
    return True


def _enter(vm: NodeMachine, item: ast.withitem, scope: Scope) -> bool:
    """Whether the context manager may swallow an exception. The project's own may, and a library's does not."""
    manager = vm.pick(vm.evaluate(item.context_expr, scope))
    data = vm.peek(manager)
    real = getattr(data, "value", None)
    own = isinstance(data, Obj) or (isinstance(data, Const) and outside.is_own(vm, real))
    is_generator = isinstance(data, Items | Many)
    if is_generator:
        entered = operations.any_item(vm, manager, NONE)
    elif own:
        entered = outside.unfollowed(vm, [manager], Lost("it is a context manager class", vm.location))
    else:
        entered = derived(types.ANY, vm.summary(manager), mode="in")
    if item.optional_vars is not None:
        bind(vm, item.optional_vars, entered, scope)
    return own or is_generator or bool(getattr(data, "lost", None)) or _suppresses(item.context_expr, real, scope)


def _suppresses(node: ast.expr, manager: object, scope: Scope) -> bool:
    named = (scope.module.get(part.id) for part in ast.walk(node) if isinstance(part, ast.Name))
    is_one = isinstance(manager, contextlib.suppress) or any(each is contextlib.suppress for each in named)
    return is_one or "suppress" in ast.unparse(node)


def _unimported(vm: NodeMachine, node: ast.Import | ast.ImportFrom, names: list[str], lost: Lost, scope: Scope) -> None:
    """Code that has not been imported cannot be read. That is a loss only if it is the project's own."""
    module = getattr(node, "module", None) or node.names[0].name
    own = getattr(node, "level", 0) or module.partition(".")[0] in vm.packages
    for name in names:
        bind(vm, ast.Name(name), Unknown(lost=lost if own else None), scope)


def _guarded(
    vm: NodeMachine, body: list[ast.stmt], handlers: Sequence[ast.ExceptHandler], orelse: list[ast.stmt], scope: Scope
) -> None:
    """Any handler may be the one that catches, and the exception may also pass them all."""
    vm.catching += bool(handlers)
    try:
        try:
            statements.run_block(vm, body, scope)
        finally:
            vm.catching -= bool(handlers)
    except Raised:
        for handler in handlers:
            if (handler is handlers[-1] and not vm.catching) or vm.branch(vm.maybe()):
                if handler.name:
                    bind(vm, ast.Name(handler.name), derived(types.ANY, *vm.raised), scope)
                return statements.run_block(vm, handler.body, scope)
        raise
    return statements.run_block(vm, orelse, scope)


def _while(vm: NodeMachine, node: ast.While, scope: Scope) -> None:
    def iteration() -> None:
        if vm.branch(condition(vm, node.test, scope)):
            statements.run_iteration(vm, node.body, scope)

    try:
        loops.repeat(vm, iteration)
        # The loop ends only when its test fails, so one more iteration must leave it.
        if vm.branch(condition(vm, node.test, scope)):
            statements.run_iteration(vm, node.body, scope)
            vm.decide([])
    except Exit as jump:
        if jump.kind != BREAK:
            raise
    else:
        statements.run_block(vm, node.orelse, scope)
