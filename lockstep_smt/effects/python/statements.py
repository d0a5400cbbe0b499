"""One rule for each kind of statement, apart from `try` and `with`."""

from __future__ import annotations

import ast
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain import cells
from lockstep_smt.effects.domain.values import MISSING, NONE, Ref, Value, constant, reference
from lockstep_smt.effects.python import (
    attributes,
    conditions,
    containers,
    functions,
    imports,
    operators,
    subscripts,
    variables,
)
from lockstep_smt.effects.python.arguments import given
from lockstep_smt.effects.python.expressions import decide
from lockstep_smt.effects.python.iteration import iterate
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.effects.python.loops import RETURNED, for_each, repeat
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import inspect, is_sequence

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

RULES: dict[type, Callable[[Machine, Any], object]] = {}
LOCAL_SCHEMA = "<schema>"


def rule(*kinds: type) -> Callable[[Callable[[Machine, Any], object]], Callable[[Machine, Any], object]]:
    def register(function: Callable[[Machine, Any], object]) -> Callable[[Machine, Any], object]:
        RULES.update(dict.fromkeys(kinds, function))
        return function

    return register


rule(ast.Pass, ast.Global, ast.Nonlocal)(lambda vm, node: None)


@rule(ast.Expr)
def _expression(vm: Machine, node: ast.Expr) -> None:
    outer, vm.dropped = vm.dropped, node.value
    try:
        vm.evaluate(node.value)
    finally:
        vm.dropped = outer


def unpacked(vm: Machine, value: Value, count: int, star: int | None) -> list[Value]:
    """The values for `count` targets, of which the one at `star` takes the rest."""
    if star is None and value.refs and all(is_sequence(ref.obj) for ref in value.refs):
        parts = [lookup(vm, value, constant(place)) for place in range(count)]
        vm.may_fail(
            value.deps if any(part.may_be_absent for part in parts) or len(value.refs) < len(value.options) else 0
        )
        return [part.present for part in parts]
    items = containers.sequence_of(vm, list, value)
    if vm.ended:
        return []
    vm.may_fail(iterate(vm, items).shape)
    rest = (
        subscripts.get_slice(vm, items, [constant(star), constant(star + 1 - count or None), NONE])
        if star is not None
        else NONE
    )
    return [
        rest
        if place == star
        else lookup(vm, items, constant(place if star is None or place < star else place - count)).present
        for place in range(count)
    ]


def bind(vm: Machine, target: ast.expr, value: Value | None) -> None:
    """With no value, the target is deleted."""
    if vm.ended or (value is not None and not value.options):
        vm.fail()
        return
    match target:
        case ast.Name(name):
            variables.assign(vm, name, value or MISSING)
        case ast.Attribute(owner, name):
            attributes.assign(vm, vm.evaluate(owner), name, value)
        case ast.Subscript(holder, key):
            subscripts.set_item(vm, vm.evaluate(holder), vm.evaluate(key), value)
        case ast.Starred(inner):
            bind(vm, inner, value)
        case ast.Tuple(parts) | ast.List(parts):
            star = next((place for place, part in enumerate(parts) if isinstance(part, ast.Starred)), None)
            for part, item in zip(
                parts, [None] * len(parts) if value is None else unpacked(vm, value, len(parts), star), strict=False
            ):
                bind(vm, part, item)


def _place(vm: Machine, target: ast.expr) -> tuple[Value, Value] | None:
    """The object and the key that a target stands for, if no code runs to get or set it."""
    if isinstance(target, ast.Name):
        return None if (holder := variables.holder_of(vm, target.id)) is None else (holder, variables.KEY)
    if not isinstance(target, ast.Attribute | ast.Subscript):
        return None
    parts = [target.value, *([target.slice] if isinstance(target, ast.Subscript) else [])]
    if any(
        isinstance(node, ast.Call | ast.Await | ast.NamedExpr | ast.Yield) for part in parts for node in ast.walk(part)
    ):
        return None
    holder = vm.evaluate(parts[0])
    if isinstance(target, ast.Attribute):
        return attributes.place_of(vm, holder, target.attr)
    plain = all(type(atom) is Ref and subscripts.is_plain_holder(vm, atom) for atom in holder.atoms)
    return (holder, vm.evaluate(parts[1])) if plain and holder.options else None


def _step(vm: Machine, target: ast.expr, held: Value, total: Value, amount: Value, source: ast.expr) -> bool:
    """`target += amount` for an integer in an object, which is no read of it."""
    if (
        vm.ended
        or not amount.of_classes(int, bool)
        or not (held.of_classes(int) or held.refs)
        or (place := _place(vm, target)) is None
    ):
        return False
    if not held.where(lambda atom: type(atom) is not Ref or atom.obj.cls is not None).of_classes(int) and not all(
        type(a) is Ref and a.obj.cls is None for a in held.atoms
    ):
        return False
    if any(isinstance(node, ast.Await | ast.Yield) for node in ast.walk(source)):
        return False
    subscripts.count(vm, *place, total, amount)
    return True


@rule(ast.Assign)
def _assign(vm: Machine, node: ast.Assign) -> None:
    [target, *others], spelt = node.targets, ""
    if isinstance(node.value, ast.BinOp) and isinstance(node.value.op, ast.Add | ast.Sub) and not others:
        match node.value.left:
            case ast.Call(ast.Attribute(holder, "get"), [key, ast.Constant(0)], []):
                spelt = ast.unparse(ast.Subscript(holder, key))
            case left:
                spelt = ast.unparse(left)
    if spelt and spelt == ast.unparse(target) and isinstance(node.value, ast.BinOp):
        held, amount = vm.evaluate(node.value.left), vm.evaluate(node.value.right)
        value = operators.binary(vm, operators.OPERATORS[type(node.value.op)], held, amount)
        if _step(vm, target, held, value, amount, node.value):
            return
    else:
        value = vm.evaluate(node.value)
    for target in node.targets:
        bind(vm, target, value)


@rule(ast.AnnAssign)
def _annotated(vm: Machine, node: ast.AnnAssign) -> None:
    if node.value is not None:
        bind(vm, node.target, vm.evaluate(node.value))


@rule(ast.AugAssign)
def _augmented(vm: Machine, node: ast.AugAssign) -> None:
    target, name = node.target, operators.OPERATORS[type(node.op)]
    put: Callable[[Value], None]
    if isinstance(target, ast.Name):
        held, put = variables.load(vm, target.id), lambda value: variables.assign(vm, target.id, value)
    elif isinstance(target, ast.Attribute):
        owner = vm.evaluate(target.value)
        held, put = (
            attributes.required(vm, owner, target.attr),
            lambda value: attributes.assign(vm, owner, target.attr, value),
        )
    else:
        holder, key = vm.evaluate(target.value), vm.evaluate(target.slice)
        held, put = subscripts.get_item(vm, holder, key), lambda value: subscripts.set_item(vm, holder, key, value)
    amount = vm.evaluate(node.value)
    total = operators.binary(vm, name, held, amount, in_place=True) if held.options and not vm.ended else vm.fail()
    stays = (
        held.refs
        and total.atoms == held.atoms
        and isinstance(target, ast.Name | ast.Attribute | ast.Subscript)
        and all(conditions.is_container(ref.obj) for ref in held.refs)
    )
    if not (vm.ended or stays or (name in ("add", "sub") and _step(vm, target, held, total, amount, node.value))):
        put(total)


@rule(ast.Delete)
def _delete(vm: Machine, node: ast.Delete) -> None:
    for target in node.targets:
        bind(vm, target, None)


def leave(vm: Machine, kind: str) -> None:
    if not vm.ended:
        vm.jumps += 1
        vm.frame.exits.setdefault(kind, []).append(vm.state)
        vm.state = cells.ended()


rule(ast.Break)(lambda vm, node: leave(vm, "break"))
rule(ast.Continue)(lambda vm, node: leave(vm, "continue"))


@rule(ast.Return)
def _return(vm: Machine, node: ast.Return) -> None:
    value = NONE if node.value is None else vm.evaluate(node.value)
    vm.checkpoint()
    vm.state.variables[RETURNED] = value.on(vm.state.control)
    leave(vm, "return")


@rule(ast.If)
def _if(vm: Machine, node: ast.If) -> None:
    decide(vm, node.test, lambda: vm.execute(node.body), lambda: vm.execute(node.orelse))


@rule(ast.For, ast.AsyncFor)
def _for(vm: Machine, node: ast.For | ast.AsyncFor) -> None:
    def body(item: Value) -> None:
        bind(vm, node.target, item)
        vm.execute(node.body)

    if (iterable := vm.evaluate(node.iter)).options:
        if isinstance(node, ast.AsyncFor):
            vm.note("awaits")
        for_each(vm, iterable, body, node)


@rule(ast.While)
def _while(vm: Machine, node: ast.While) -> None:
    exits, control, jumps = vm.frame.exits, vm.state.control, vm.jumps
    outer, returns = exits.get("done", []), len(exits.get("return", ()))

    def iteration() -> None:
        exits["done"] = []
        decide(vm, node.test, lambda: vm.execute(node.body), lambda: leave(vm, "done"))

    breaks, _ = repeat(vm, iteration)
    vm.state, exits["done"] = vm.joined(exits["done"]), outer
    vm.execute(node.orelse)
    vm.state = vm.joined([vm.state, *breaks])
    if len(exits.get("return", ())) == returns and not node.orelse:
        vm.jumps, vm.state.control = jumps, control | (vm.risk if vm.catching else 0)


@rule(ast.Assert)
def _assert(vm: Machine, node: ast.Assert) -> None:
    from lockstep_smt.effects.python.exceptions import throw

    decide(vm, node.test, lambda: None, lambda: throw(vm, vm.evaluate(node.msg) if node.msg else NONE))


@rule(ast.FunctionDef, ast.AsyncFunctionDef)
def _define(vm: Machine, node: ast.FunctionDef | ast.AsyncFunctionDef) -> None:
    decorators = [vm.evaluate(decorator) for decorator in node.decorator_list]
    function = functions.closure(vm, node)
    for decorator in reversed(decorators):
        function = vm.call(decorator, given(function))
    variables.assign(vm, node.name, function)


@rule(ast.ClassDef)
def _class(vm: Machine, node: ast.ClassDef) -> None:
    """Only a bare list of fields is understood, as is often written to describe a model's answer."""
    fields = all(
        isinstance(line, ast.AnnAssign | ast.Pass)
        or (isinstance(line, ast.Expr) and isinstance(line.value, ast.Constant))
        for line in node.body
    )
    bases = [vm.evaluate(base) for base in node.bases]
    plain = all(ref.obj.kind == "live" and not vm.table.is_users(ref.obj.real) for base in bases for ref in base.refs)
    defaults = (line.value for line in node.body if isinstance(line, ast.AnnAssign) and line.value)
    described = all(
        isinstance(value, ast.Constant) or ast.unparse(value).startswith(("Field(", "field(")) for value in defaults
    )
    if not (fields and plain and described) or node.keywords:
        raise NotUnderstood(f"it defines the class `{node.name}` as it runs")
    variables.assign(vm, node.name, reference(vm.world.named(LOCAL_SCHEMA)))


rule(ast.Import, ast.ImportFrom)(imports.run_import)


def _matches(vm: Machine, pattern: ast.pattern, value: Value) -> Value:
    """Whether it matches. The names are bound either way, to any part that they could be."""
    match pattern:
        case ast.MatchValue(expected):
            return conditions.compare(vm, "==", value, vm.evaluate(expected))
        case ast.MatchSingleton(expected):
            return conditions.identical(vm, value, constant(expected))
        case ast.MatchAs(inner, name):
            if name is not None:
                variables.assign(vm, name, value)
            return constant(True) if inner is None else _matches(vm, inner, value)
        case ast.MatchOr([first, *others]):
            rest = ast.MatchOr(others) if len(others) > 1 else others[0]
            return conditions.branch(
                vm, _matches(vm, first, value), lambda: constant(True), lambda: _matches(vm, rest, value)
            )

    seen = inspect(vm, value)
    parts = vm.join(value, vm.answer(deps=seen.deps), *(reference(obj, seen.deps) for obj in seen.sure))
    for node in ast.walk(pattern):
        if name := getattr(node, "name", None) or getattr(node, "rest", None):
            variables.assign(vm, name, parts if isinstance(node, ast.MatchAs) else vm.new(None, cells.Cell(rest=parts)))
    return vm.unknown_truth(seen.deps)


@rule(ast.Match)
def _match(vm: Machine, node: ast.Match) -> None:
    subject = vm.evaluate(node.subject)

    def from_(place: int) -> None:
        if place < len(node.cases) and not vm.ended:
            case = node.cases[place]
            matched = _matches(vm, case.pattern, vm.here(subject))
            if (guard := case.guard) is not None:
                matched = conditions.branch(
                    vm, matched, lambda: conditions.truth(vm, vm.evaluate(guard)), lambda: constant(False)
                )
            conditions.branch(vm, matched, lambda: vm.execute(case.body), lambda: from_(place + 1))

    from_(0)
