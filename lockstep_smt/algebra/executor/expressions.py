"""Evaluate expressions."""

from __future__ import annotations

import ast
import builtins
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from lockstep_smt.algebra.executor import dicts, lists
from lockstep_smt.algebra.executor.callables import UNBOUND, Closure, Missing, Scope, Visitor
from lockstep_smt.algebra.executor.signals import Raised, Unsupported
from lockstep_smt.algebra.executor.values import NONE, Const, Items, Table, Value, boolean, options_of
from lockstep_smt.notation.source import FunctionNode
from lockstep_smt.smt import terms as t

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.machine import Machine

OPERATORS: dict[type, str] = {
    ast.Add: "add",
    ast.Sub: "sub",
    ast.Mult: "mul",
    ast.Div: "truediv",
    ast.FloorDiv: "floordiv",
    ast.Mod: "mod",
    ast.Pow: "pow",
    ast.BitOr: "or",
    ast.BitAnd: "and",
    ast.BitXor: "xor",
    ast.LShift: "lshift",
    ast.RShift: "rshift",
    ast.MatMult: "matmul",
    ast.USub: "neg",
    ast.UAdd: "pos",
    ast.Invert: "invert",
    ast.Eq: "eq",
    ast.NotEq: "ne",
    ast.Lt: "lt",
    ast.LtE: "le",
    ast.Gt: "gt",
    ast.GtE: "ge",
    ast.Is: "is",
    ast.IsNot: "is not",
    ast.In: "in",
    ast.NotIn: "not in",
}


def evaluate(vm: Machine, node: ast.expr | None, scope: Scope) -> Value:
    """A part that is left out, such as a slice's bound, is None."""
    if node is None:
        return NONE
    if (rule := _RULES.get(type(node))) is None:
        raise Unsupported(f"`{type(node).__name__.lower()}` expressions")
    return rule(vm, node, scope)


def _subscript(vm: Machine, node: ast.Subscript, scope: Scope) -> Value:
    container, key = evaluate(vm, node.value, scope), node.slice
    if isinstance(key, ast.Slice):
        return vm.slice(container, [evaluate(vm, bound, scope) for bound in (key.lower, key.upper, key.step)])
    return vm.item(container, evaluate(vm, key, scope))


def _binary(vm: Machine, node: ast.BinOp, scope: Scope) -> Value:
    left, right = evaluate(vm, node.left, scope), evaluate(vm, node.right, scope)
    return vm.merged(lambda: vm.binary(OPERATORS[type(node.op)], left, right))


def _unary(vm: Machine, node: ast.UnaryOp, scope: Scope) -> Value:
    if isinstance(node.op, ast.Not):
        return boolean(~condition(vm, node.operand, scope))
    return vm.unary(OPERATORS[type(node.op)], evaluate(vm, node.operand, scope))


def _compare(vm: Machine, node: ast.Compare, scope: Scope) -> Value:
    return _chain(vm, evaluate(vm, node.left, scope), list(zip(node.ops, node.comparators, strict=True)), scope)


def _conditional(vm: Machine, node: ast.IfExp, scope: Scope) -> Value:
    holds = condition(vm, node.test, scope)
    return vm.merged(lambda: evaluate(vm, node.body if vm.branch(holds) else node.orelse, scope))


def _named(vm: Machine, node: ast.NamedExpr, scope: Scope) -> Value:
    bind(vm, node.target, result := evaluate(vm, node.value, scope), scope)
    return result


def _dict(vm: Machine, node: ast.Dict, scope: Scope) -> Value:
    built = vm.new(Table())
    for key, value in zip(node.keys, node.values, strict=True):
        entry = evaluate(vm, key, scope), evaluate(vm, value, scope)
        vm.merged(lambda: dicts.spread(vm, built, entry[1]) if key is None else vm.set_item(built, *entry))  # noqa: B023
    return built


def _joined(vm: Machine, node: ast.JoinedStr, scope: Scope) -> Value:
    text: Value = Const("")
    for part in node.values:
        piece = evaluate(vm, part, scope)
        text = vm.merged(lambda: vm.binary("add", text, piece))  # noqa: B023
    return text


def _formatted(vm: Machine, node: ast.FormattedValue, scope: Scope) -> Value:
    shown = evaluate(vm, node.value, scope)
    is_plain = not node.format_spec and node.conversion in (-1, ord("s"))
    return vm.merged(lambda: vm.text_of(shown, "" if is_plain else "format" if node.format_spec else "repr"))


def condition(vm: Machine, node: ast.expr, scope: Scope) -> t.Term:
    """The expression's truth, without building the value that `and` and `or` would give."""
    if not isinstance(node, ast.BoolOp):
        return vm.truth(evaluate(vm, node, scope))
    first, *rest = node.values
    held = condition(vm, first, scope)
    tail = rest[0] if len(rest) == 1 else ast.BoolOp(node.op, rest)
    stops = isinstance(node.op, ast.Or)
    return vm.truth(
        vm.merged(lambda: Const(stops) if vm.branch(held) == stops else boolean(condition(vm, tail, scope)))
    )


def _variable(vm: Machine, name: str, scope: Scope) -> Value:
    variable = scope.find(name)
    if variable is None:
        for namespace in (scope.module, vars(builtins)):
            if name in namespace:
                return vm.adopt(namespace[name])
        raise Raised(NameError)
    value = vm.recall(variable)
    if any(isinstance(option, Missing) for _, option in options_of(value)):
        value = vm.pick(value)
        if isinstance(value, Missing):
            raise Unsupported(f"{value.reason}: `{name}`")
    return value


def _short_circuit(vm: Machine, stops_if: bool, parts: Sequence[ast.expr], scope: Scope) -> Value:
    first = evaluate(vm, parts[0], scope)
    if len(parts) == 1:
        return first

    def either() -> Value:
        picked = vm.pick(first)
        return picked if vm.holds(picked) == stops_if else _short_circuit(vm, stops_if, parts[1:], scope)

    return vm.merged(either)


def _chain(vm: Machine, left: Value, rest: Sequence[tuple[ast.cmpop, ast.expr]], scope: Scope) -> Value:
    right = evaluate(vm, rest[0][1], scope)
    result = vm.merged(lambda: vm.compare(OPERATORS[type(rest[0][0])], left, right))
    return (
        result
        if len(rest) == 1
        else vm.merged(lambda: _chain(vm, right, rest[1:], scope) if vm.holds(result) else result)
    )


def _display(vm: Machine, parts: Sequence[ast.expr], cls: type, scope: Scope) -> Value:
    built = vm.new(Items(()))
    for part in parts:
        if isinstance(part, ast.Starred):
            spread = evaluate(vm, part.value, scope)
            vm.merged(lambda: lists.extend(vm, built, spread))  # noqa: B023
        else:
            lists.append(vm, built, evaluate(vm, part, scope))
    return built if cls is list else vm.call(Const(cls), [built])


def _call(vm: Machine, node: ast.Call, scope: Scope) -> Value:
    function = evaluate(vm, node.func, scope)
    arguments: list[Value] = []
    for argument in node.args:
        if not isinstance(argument, ast.Starred):
            arguments.append(evaluate(vm, argument, scope))
            continue
        items = vm.listing(evaluate(vm, argument.value, scope))
        if (known := lists.known_shape(vm, items)) is not None:
            arguments += known.items
        elif argument is node.args[-1] and not node.keywords:
            return vm.merged(lambda: vm.call_spread(function, arguments, lists.as_object(vm, items, list)))  # noqa: B023
        else:
            raise Unsupported("unpacking a list of any length")
    keywords: dict[str, Value] = {}
    for keyword in node.keywords:
        given = evaluate(vm, keyword.value, scope)
        named = dicts.as_keywords(vm, given) if keyword.arg is None else {keyword.arg: given}
        if not keywords.keys().isdisjoint(named):
            raise Raised(TypeError)
        keywords.update(named)
    return vm.merged(lambda: vm.call(function, arguments, keywords))


def closure(vm: Machine, node: FunctionNode, scope: Scope) -> Closure:
    named = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
    defaults = [evaluate(vm, default, scope) for default in node.args.defaults]
    return Closure(node, scope, defaults, {arg.arg: evaluate(vm, d, scope) for arg, d in named if d is not None})


def _comprehension(
    vm: Machine, node: ast.GeneratorExp | ast.ListComp | ast.SetComp | ast.DictComp, outer: Scope
) -> Value:
    source = evaluate(vm, node.generators[0].iter, outer)
    names = (n.id for clause in node.generators for n in ast.walk(clause.target) if isinstance(n, ast.Name))
    scope = Scope({name: vm.new(UNBOUND, is_variable=True) for name in names}, outer, outer.module, outer.file)

    def run(depth: int, emit: Visitor) -> None:
        clause = node.generators[depth]

        def visit(item: Value) -> None:
            bind(vm, clause.target, item, scope)
            if not all(vm.branch(condition(vm, test, scope)) for test in clause.ifs):
                return
            if depth + 1 < len(node.generators):
                run(depth + 1, emit)
            elif isinstance(node, ast.DictComp):
                emit(Items((evaluate(vm, node.key, scope), evaluate(vm, node.value, scope)), tuple))
            else:
                emit(evaluate(vm, node.elt, scope))

        vm.for_each(evaluate(vm, clause.iter, scope) if depth else source, visit)

    items = vm.iterator(lambda emit: run(0, emit), [source])
    cls = {ast.ListComp: list, ast.SetComp: set, ast.DictComp: dict}.get(type(node))
    return items if cls is None else vm.merged(lambda: vm.call(Const(cls), [items]))


def bind(vm: Machine, target: ast.expr, value: Value, scope: Scope) -> None:
    """Assign the value to a target."""
    evaluated: Callable[[ast.expr], Value] = lambda part: evaluate(vm, part, scope)  # noqa: E731
    match target:
        case ast.Name(name) if (variable := scope.find(name)) is not None:
            vm.assign(variable, value)
        case ast.Attribute(owner, name):
            vm.set_attribute(evaluated(owner), name, value)
        case ast.Subscript(container, ast.Slice(None, None, None)):
            lists.replace_all(vm, evaluated(container), value)
        case ast.Subscript(container, key) if not isinstance(key, ast.Slice):
            vm.set_item(evaluated(container), evaluated(key), value)
        case ast.Tuple(parts) | ast.List(parts):
            star = next((place for place, part in enumerate(parts) if isinstance(part, ast.Starred)), None)
            items = list(vm.unpack(value, len(parts) if star is None else None))
            if star is not None and len(items) >= len(parts) - 1:
                stop = len(items) - (len(parts) - star - 1)
                items[star:stop] = [vm.new(Items(tuple(items[star:stop])))]
            if len(items) != len(parts):
                raise Raised(ValueError)
            for part, item in zip(parts, items, strict=True):
                bind(vm, part.value if isinstance(part, ast.Starred) else part, item, scope)
        case _:
            raise Unsupported(f"assigning to `{ast.unparse(target)}`")


_RULES: dict[type, Callable[[Machine, Any, Scope], Value]] = {
    ast.Constant: lambda vm, node, scope: Const(node.value),
    ast.Name: lambda vm, node, scope: _variable(vm, node.id, scope),
    ast.Attribute: lambda vm, node, scope: vm.attribute(evaluate(vm, node.value, scope), node.attr),
    ast.Subscript: _subscript,
    ast.BinOp: _binary,
    ast.UnaryOp: _unary,
    ast.BoolOp: lambda vm, node, scope: _short_circuit(vm, isinstance(node.op, ast.Or), node.values, scope),
    ast.Compare: _compare,
    ast.IfExp: _conditional,
    ast.NamedExpr: _named,
    ast.Call: _call,
    ast.Lambda: closure,
    ast.List: lambda vm, node, scope: _display(vm, node.elts, list, scope),
    ast.Tuple: lambda vm, node, scope: _display(vm, node.elts, tuple, scope),
    ast.Set: lambda vm, node, scope: _display(vm, node.elts, set, scope),
    ast.Dict: _dict,
    **dict.fromkeys((ast.GeneratorExp, ast.ListComp, ast.SetComp, ast.DictComp), _comprehension),
    ast.JoinedStr: _joined,
    ast.FormattedValue: _formatted,
}
