"""Execute statements. Each runs on all its paths, which are then merged."""

from __future__ import annotations

import ast
import importlib.util
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from lockstep_smt.algebra.executor import lists, patterns
from lockstep_smt.algebra.executor.callables import UNBOUND, Scope
from lockstep_smt.algebra.executor.expressions import OPERATORS, bind, closure, condition, evaluate
from lockstep_smt.algebra.executor.signals import BREAK, CONTINUE, RETURN, Exit, Impure, Raised, Unsupported
from lockstep_smt.algebra.executor.values import NONE, Const, Items, Obj, Value, options_of
from lockstep_smt.model.graph import Location
from lockstep_smt.notation.classes import own_method

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.machine import Machine

MOST_WHILE_ITERATIONS = 12

_SIMPLE_CONSTRUCTORS = {
    vars(cls).get("__init__")
    for cls in (
        Exception,
        ValueError,
        TypeError,
        KeyError,
        IndexError,
        LookupError,
        RuntimeError,
        ArithmeticError,
        ZeroDivisionError,
        AssertionError,
        NotImplementedError,
        OverflowError,
    )
}


def run_block(vm: Machine, body: Sequence[ast.stmt], scope: Scope) -> None:
    for node in body:
        vm.location = Location(scope.file, node.lineno, node.col_offset + 1)
        vm.merged(lambda: _execute(vm, node, scope))  # noqa: B023


def _execute(vm: Machine, node: ast.stmt, scope: Scope) -> None:
    match node:
        case ast.AnnAssign(target, _, ast.expr() as value):
            bind(vm, target, evaluate(vm, value, scope), scope)
        case ast.Return(returned):
            raise Exit(RETURN, evaluate(vm, returned, scope))
        case ast.If(test, body, orelse):
            run_block(vm, body if vm.branch(condition(vm, test, scope)) else orelse, scope)
        case ast.Break() | ast.Continue():
            raise Exit(BREAK if isinstance(node, ast.Break) else CONTINUE)
        case ast.Raise(ast.expr() as raised, cause):
            if vm.catching:
                evaluate(vm, cause, scope)
            raise Raised(_exception_class(vm, raised, scope))
        case ast.Delete(targets):
            for deleted in targets:
                _delete(vm, deleted, scope)
        case ast.Global():
            raise Impure("the `global` statement")
        case ast.Pass() | ast.AnnAssign() | ast.Nonlocal():
            pass
        case _ if type(node) in _RULES:
            _RULES[type(node)](vm, node, scope)
        case _:
            raise Unsupported(f"the `{ast.unparse(node).split()[0]}` statement")


def _expression(vm: Machine, node: ast.Expr, scope: Scope) -> None:
    match node.value:
        case ast.Yield(item) if scope.emit:
            scope.emit(evaluate(vm, item, scope))
        case ast.YieldFrom(items) if scope.emit:
            vm.for_each(evaluate(vm, items, scope), scope.emit)
        case value:
            evaluate(vm, value, scope)


def _assign(vm: Machine, node: ast.Assign, scope: Scope) -> None:
    result = evaluate(vm, node.value, scope)
    for target in node.targets:
        bind(vm, target, result, scope)


def _assert(vm: Machine, node: ast.Assert, scope: Scope) -> None:
    if not vm.branch(condition(vm, node.test, scope)):
        if vm.catching:
            evaluate(vm, node.msg, scope)
        raise Raised(AssertionError)


def _define(vm: Machine, node: ast.FunctionDef | ast.AsyncFunctionDef, scope: Scope) -> None:
    decorators = [evaluate(vm, decorator, scope) for decorator in node.decorator_list]
    function: Value = closure(vm, node, scope)
    for decorator in reversed(decorators):
        function = vm.call(decorator, [function])
    bind(vm, ast.Name(node.name), function, scope)


def _match(vm: Machine, node: ast.Match, scope: Scope) -> None:
    subject = evaluate(vm, node.subject, scope)
    for case in node.cases:
        if patterns.matches(vm, case.pattern, subject, scope) and (
            case.guard is None or vm.branch(condition(vm, case.guard, scope))
        ):
            run_block(vm, case.body, scope)
            return


def _delete(vm: Machine, target: ast.expr, scope: Scope) -> None:
    match target:
        case ast.Subscript(container, ast.Slice(lower, upper, None)) if (lower is None) != (upper is None):
            owner = evaluate(vm, container, scope)
            bound = vm.look(evaluate(vm, lower or upper or target, scope))
            kept = [NONE, Const(0) if bound == NONE else bound, NONE] if lower or bound == NONE else [bound, NONE, NONE]
            lists.replace_all(vm, owner, vm.slice(owner, kept))
        case ast.Subscript(container, key):
            vm.delete_item(evaluate(vm, container, scope), evaluate(vm, key, scope))
        case ast.Name():
            evaluate(vm, target, scope)
            bind(vm, target, UNBOUND, scope)
        case _:
            raise Unsupported(f"deleting `{ast.unparse(target)}`")


def _augment(vm: Machine, node: ast.AugAssign, scope: Scope) -> None:
    def combined(old: Value) -> Value:
        return vm.binary(OPERATORS[type(node.op)], old, evaluate(vm, node.value, scope), in_place=True)

    target = node.target
    if isinstance(target, ast.Name):
        bind(vm, target, combined(evaluate(vm, ast.Name(target.id), scope)), scope)
        return
    owner = vm.pick(evaluate(vm, target.value, scope))
    if isinstance(target, ast.Attribute):
        vm.set_attribute(owner, target.attr, combined(vm.attribute(owner, target.attr)))
        return
    key = evaluate(vm, target.slice, scope)
    old = vm.pick(vm.item(owner, key))
    if (new := combined(old)) is not old or getattr(old, "view", None) is None:
        vm.set_item(owner, key, new)


def _run_iteration(vm: Machine, body: Sequence[ast.stmt], scope: Scope) -> None:
    try:
        run_block(vm, body, scope)
    except Exit as jump:
        if jump.kind != CONTINUE:
            raise


def _loop(vm: Machine, node: ast.For | ast.While, scope: Scope) -> None:
    def visit(item: Value) -> None:
        assert not isinstance(node, ast.While)
        bind(vm, node.target, item, scope)
        _run_iteration(vm, node.body, scope)

    try:
        if isinstance(node, ast.While):
            for _ in range(MOST_WHILE_ITERATIONS):
                if not vm.branch(condition(vm, node.test, scope)):
                    break
                vm.merged(lambda: _run_iteration(vm, node.body, scope))
            else:
                raise Unsupported(f"a `while` loop that may run {MOST_WHILE_ITERATIONS} times or more")
        else:
            _settle_views(vm, node, scope)
            vm.for_each(evaluate(vm, node.iter, scope), visit)
    except Exit as jump:
        if jump.kind != BREAK:
            raise
    else:
        run_block(vm, node.orelse, scope)


def _settle_views(vm: Machine, node: ast.AST, scope: Scope) -> None:
    """A loop writes back each view that it changed, so which one a variable holds is decided before it starts."""
    for name in (part.id for part in ast.walk(node) if isinstance(part, ast.Name)):
        variable = scope.find(name)
        if variable and any(getattr(option, "view", None) for _, option in options_of(variable.data)):
            vm.pick(variable.data)


def _exception_class(vm: Machine, node: ast.expr, scope: Scope) -> type:
    """Only the class matters, so the arguments of `raise Error(...)` are not evaluated unless it may be caught."""
    raised = vm.look(evaluate(vm, node.func if isinstance(node, ast.Call) else node, scope))
    given = [*node.args, *(keyword.value for keyword in node.keywords)] if isinstance(node, ast.Call) else []
    for argument in given if vm.catching else ():
        evaluate(vm, argument, scope)
    cls = raised.cls if isinstance(raised, Obj) else getattr(raised, "value", None)
    if not isinstance(cls, type):
        raise Unsupported("raising something other than an exception class")
    # A constructor may do anything, reject its arguments or, like OSError's, give another class.
    is_simple = cls.__init__ in _SIMPLE_CONSTRUCTORS and not getattr(node, "keywords", None)  # type: ignore[misc]
    if vm.catching and not (is_simple and own_method(cls, "__new__") is None):
        raise Unsupported(f"catching a `{cls.__name__}` that is built in this way")
    return cls


def _try(vm: Machine, node: ast.Try, scope: Scope) -> None:
    if node.finalbody:
        raise Unsupported("`finally`")
    try:
        vm.catching += 1
        try:
            run_block(vm, node.body, scope)
        finally:
            vm.catching -= 1
    except Raised as raised:
        assert isinstance(raised.kind, type)
        for handler in node.handlers:
            caught = Const(BaseException) if handler.type is None else vm.look(evaluate(vm, handler.type, scope))
            classes = caught.items if isinstance(caught, Items) else (caught,)
            if not all(isinstance(cls, Const) for cls in classes):
                raise Unsupported("catching a class that is not a constant") from None
            if any(isinstance(cls, Const) and issubclass(raised.kind, cls.value) for cls in classes):
                if handler.name:
                    bind(vm, ast.Name(handler.name), UNBOUND, scope)
                return run_block(vm, handler.body, scope)
        raise
    return run_block(vm, node.orelse, scope)


def _import(vm: Machine, node: ast.Import | ast.ImportFrom, scope: Scope) -> None:
    """Importing runs code, so only modules that are already loaded, or standard ones, are bound."""

    def module(name: str) -> Value:
        if name not in sys.modules and name in ("copy", "heapq", "itertools", "math", "operator"):
            importlib.import_module(name)
        if name not in sys.modules:
            raise Unsupported(f"importing `{name}` inside the function")
        return Const(sys.modules[name])

    for alias in node.names:
        if isinstance(node, ast.Import):
            name = alias.name if alias.asname else alias.name.partition(".")[0]
            bind(vm, ast.Name(alias.asname or name), module(name), scope)
        else:
            source = importlib.util.resolve_name(
                "." * node.level + (node.module or ""), scope.module.get("__package__")
            )
            bind(vm, ast.Name(alias.asname or alias.name), vm.attribute(module(source), alias.name), scope)


_RULES: dict[type, Callable[[Machine, Any, Scope], None]] = {
    ast.Expr: _expression,
    ast.Assign: _assign,
    ast.AugAssign: _augment,
    ast.For: _loop,
    ast.While: _loop,
    ast.Assert: _assert,
    ast.FunctionDef: _define,
    ast.AsyncFunctionDef: _define,
    ast.Try: _try,
    ast.Match: _match,
    ast.Import: _import,
    ast.ImportFrom: _import,
}
