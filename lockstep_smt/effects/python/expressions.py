"""One rule for each kind of expression."""

from __future__ import annotations

import ast
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain.values import BOTTOM, MISSING, NONE, Const, Value, constant, deps_of, opaque
from lockstep_smt.effects.python import (
    attributes,
    changes,
    conditions,
    containers,
    functions,
    operators,
    reflection,
    state_uses,
    subscripts,
    variables,
)
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.attributes import required
from lockstep_smt.effects.python.code import is_consumed_at_once
from lockstep_smt.effects.python.iteration import elements, iterate, new_sequence
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.effects.python.loops import for_each
from lockstep_smt.effects.python.questions import ask
from lockstep_smt.effects.python.tasks import awaited
from lockstep_smt.effects.python.template_strings import template
from lockstep_smt.model import types

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

RULES: dict[type, Callable[[Machine, Any], Value]] = {}
_COMPARISONS: dict[type, str] = {ast.Eq: "==", ast.NotEq: "==", ast.Lt: "<", ast.Gt: ">", ast.LtE: "<=", ast.GtE: ">="}
_SEE_THE_FRAME = (locals, vars, eval, exec, globals, dir)


def rule(*kinds: type) -> Callable[[Callable[[Machine, Any], Value]], Callable[[Machine, Any], Value]]:
    def register(function: Callable[[Machine, Any], Value]) -> Callable[[Machine, Any], Value]:
        RULES.update(dict.fromkeys(kinds, function))
        return function

    return register


@rule(ast.Constant)
def _constant(vm: Machine, node: ast.Constant) -> Value:
    return opaque(complex) if isinstance(node.value, complex) else constant(node.value)


@rule(ast.Name)
def _name(vm: Machine, node: ast.Name) -> Value:
    state_uses.named(vm, node, value := variables.load(vm, node.id))
    return value


@rule(ast.NamedExpr)
def _named(vm: Machine, node: ast.NamedExpr) -> Value:
    variables.assign(vm, node.target.id, value := vm.evaluate(node.value))
    return value


@rule(ast.Attribute)
def _attribute(vm: Machine, node: ast.Attribute) -> Value:

    return required(vm, vm.evaluate(node.value), node.attr)


def bounds_of(vm: Machine, node: ast.Slice) -> list[Value]:
    return [NONE if part is None else vm.evaluate(part) for part in (node.lower, node.upper, node.step)]


@rule(ast.Slice)
def _slice(vm: Machine, node: ast.Slice) -> Value:
    low, high, step = bounds = bounds_of(vm, node)
    empty = low.constant in (None, 0) and high.constant == 0 and step.constant is None
    return opaque(slice, deps_of(*bounds), vm.names.term(operators.NO_ITEMS) if empty else None)


@rule(ast.Subscript)
def _subscript(vm: Machine, node: ast.Subscript) -> Value:
    holder = vm.evaluate(node.value)
    if isinstance(node.slice, ast.Slice):
        return subscripts.get_slice(vm, holder, bounds_of(vm, node.slice))
    return subscripts.get_item(vm, holder, vm.evaluate(node.slice))


@rule(ast.List, ast.Tuple, ast.Set)
def _display(vm: Machine, node: ast.List | ast.Tuple | ast.Set) -> Value:
    cls = {ast.List: list, ast.Tuple: tuple, ast.Set: set}[type(node)]
    if cls is not set and not any(isinstance(part, ast.Starred) for part in node.elts):
        return new_sequence(vm, cls, *[vm.evaluate(part) for part in node.elts])
    built = containers.set_of(vm, set) if cls is set else new_sequence(vm, cls)
    add, add_all = (containers.add, containers.add_all) if cls is set else (changes.append, containers.extend)
    for part in node.elts:
        value = _argument(vm, part, part.value) if isinstance(part, ast.Starred) else vm.evaluate(part)
        if not vm.ended:
            (add_all if isinstance(part, ast.Starred) else add)(vm, built, value)
    return built


@rule(ast.Dict)
def _dict(vm: Machine, node: ast.Dict) -> Value:
    built, line = vm.new(dict), vm.line
    for key, item in zip(node.keys, node.values, strict=True):
        name, value = None if key is None else vm.evaluate(key), vm.evaluate(item)
        if vm.ended:
            break
        vm.line = variables.line_of(vm, key or item)
        if name is None:
            containers.update(vm, built, value, as_mapping=True)
        else:
            changes.store(vm, built, name, value)
    vm.line = line
    return built


@rule(ast.JoinedStr)
def _text(vm: Machine, node: ast.JoinedStr) -> Value:
    return operators.formatted(vm, [vm.evaluate(part) for part in node.values])


if sys.version_info >= (3, 14):
    rule(ast.TemplateStr)(template)


@rule(ast.FormattedValue)
def _formatted(vm: Machine, node: ast.FormattedValue) -> Value:
    value = vm.evaluate(node.value)
    if node.conversion in (-1, ord("s")) and node.format_spec is None:
        return value
    spec = vm.evaluate(node.format_spec) if node.format_spec else constant("")
    # Padding an integer with zeros keeps different ones apart.
    pads = (
        value.of_classes(int)
        and type(spec.constant) is str
        and spec.constant.removesuffix("d").isdigit()
        and spec.constant[0] == "0"
    )
    if pads and type(value.only) is Const:
        return constant(format(value.constant, spec.constant), value.deps)
    if pads and (term := getattr(value.only, "term", None)) is not None:
        return opaque(str, value.deps, vm.names.term("number", term, spec.constant))
    return operators.computed(vm, f"format {node.conversion}", str, value, spec)


@rule(ast.BinOp)
def _binary(vm: Machine, node: ast.BinOp) -> Value:
    left, right = vm.evaluate(node.left), vm.evaluate(node.right)
    return operators.binary(vm, operators.OPERATORS[type(node.op)], left, right)


@rule(ast.UnaryOp)
def _unary(vm: Machine, node: ast.UnaryOp) -> Value:
    value = vm.evaluate(node.operand)
    if isinstance(node.op, ast.Not):
        return conditions.negated(conditions.truth(vm, value))
    if any(ref.obj.cls is not None or ref.obj.kind != "given" for ref in value.refs):
        return vm.call_method(
            value, {ast.USub: "__neg__", ast.UAdd: "__pos__"}.get(type(node.op), "__invert__"), Args()
        )
    if isinstance(node.op, ast.UAdd):
        return value
    return operators.binary(vm, "sub", constant(-1 if isinstance(node.op, ast.Invert) else 0), value)


def _narrow(vm: Machine, test: ast.expr, holds: bool) -> None:
    """After `name == "a"` or `name in ("a", "b")`, the name is one of those constants."""
    match test:
        case ast.UnaryOp(ast.Not(), inner):
            _narrow(vm, inner, not holds)
        case ast.BoolOp(op, parts) if isinstance(op, ast.And) == holds:
            for part in parts:
                _narrow(vm, part, holds)
        case ast.Compare(ast.Name(name), [op], [right]) if isinstance(op, ast.Eq | ast.In) == holds:
            if isinstance(op, ast.Eq | ast.In | ast.NotEq | ast.NotIn) and variables.is_plain_local(vm, name):
                _narrow_to(vm, name, right, isinstance(op, ast.In | ast.NotIn))
    vm.assumed(test, holds)


def _narrow_to(vm: Machine, name: str, right: ast.expr, among: bool) -> None:
    value = variables.load(vm, name)
    simple = all(
        isinstance(part, ast.Constant | ast.Name | ast.Tuple | ast.List | ast.Set | ast.Load)
        for part in ast.walk(right)
    )
    if not simple or vm.ended or all(type(atom) is Const for atom in value.atoms):
        return
    other = vm.evaluate(right)
    if among:
        obj = other.refs[0].obj if len(other.refs) == len(other.options) == 1 else None
        if (
            obj is None
            or not conditions.is_container(obj)
            or obj.kind == "given"
            or not (cell := vm.open(obj)[1]).is_closed
        ):
            return
        other = vm.join(*(cell.fields.values() if obj.cls is not dict else map(constant, cell.fields))).present
    if other.options and all(type(atom) is Const and atom.cls is str for atom in other.atoms):
        known = {term for atom in value.atoms if (term := getattr(atom, "term", None))}
        exact = len(known) == 1 and all(getattr(atom, "term", None) for atom in value.atoms)
        options = tuple((atom, ask(vm, "==", next(iter(known)), atom[0]) if exact else 1) for atom in other.atoms)
        vm.state.variables[name] = vm.here(Value(options, value.deps | other.deps))


def decide(
    vm: Machine, test: ast.expr, then: Callable[[], Value | None], otherwise: Callable[[], Value | None]
) -> Value:
    def arm(holds: bool, action: Callable[[], Value | None]) -> Callable[[], Value | None]:
        def run() -> Value | None:
            _narrow(vm, test, holds)
            return action()

        return run

    value = vm.evaluate(test)
    return BOTTOM if vm.ended else conditions.branch(vm, value, arm(True, then), arm(False, otherwise))


@rule(ast.IfExp)
def _conditional(vm: Machine, node: ast.IfExp) -> Value:
    return decide(vm, node.test, lambda: vm.evaluate(node.body), lambda: vm.evaluate(node.orelse))


@rule(ast.BoolOp)
def _boolean(vm: Machine, node: ast.BoolOp) -> Value:
    def from_(place: int) -> Value:
        value = vm.evaluate(node.values[place])
        if place + 1 == len(node.values) or vm.ended:
            return value
        stops = isinstance(node.op, ast.Or)

        def kept() -> Value:
            return vm.here(value).where(lambda atom: type(atom) is not Const or bool(atom.value) == stops)

        def following() -> Value:
            _narrow(vm, node.values[place], not stops)
            return from_(place + 1)

        return conditions.branch(vm, value, *((kept, following) if stops else (following, kept)))

    return from_(0)


def _comparison(vm: Machine, op: ast.cmpop, left: Value, right: Value) -> Value:
    if isinstance(op, ast.Is | ast.IsNot):
        result = conditions.identical(vm, left, right)
    elif isinstance(op, ast.In | ast.NotIn):
        result = conditions.contains(vm, left, right)
    else:
        result = conditions.compare(vm, _COMPARISONS[type(op)], left, right)
    return conditions.negated(result) if isinstance(op, ast.IsNot | ast.NotIn | ast.NotEq) else result


@rule(ast.Compare)
def _compare(vm: Machine, node: ast.Compare) -> Value:
    def from_(place: int, left: Value) -> Value:
        right = vm.evaluate(node.comparators[place])
        result = BOTTOM if vm.ended else _comparison(vm, node.ops[place], left, right)
        if place + 1 == len(node.ops) or vm.ended:
            return result
        return conditions.branch(vm, result, lambda: from_(place + 1, right), lambda: constant(False))

    return from_(0, vm.evaluate(node.left))


def comprehend(
    vm: Machine, generators: Sequence[ast.comprehension], emit: Callable[[], object], first: Value | None = None
) -> None:
    from lockstep_smt.effects.python.statements import bind

    def clause(place: int, tests: Sequence[ast.expr]) -> None:
        if tests:
            decide(vm, tests[0], lambda: clause(place, tests[1:]), lambda: None)
        elif place == len(generators):
            emit()
        elif not vm.ended:
            generator = generators[place]

            def body(item: Value) -> None:
                bind(vm, generator.target, item)
                clause(place + 1, generator.ifs)

            iterable = first if place == 0 and first is not None else vm.evaluate(generator.iter)
            if not vm.ended:
                for_each(vm, iterable, body)

    first = vm.evaluate(generators[0].iter) if first is None else first
    with variables.shadowing(vm, [generator.target for generator in generators]):
        clause(0, ())


def _listed(vm: Machine, node: ast.ListComp | ast.GeneratorExp) -> Value:
    built = new_sequence(vm, list)
    comprehend(
        vm,
        node.generators,
        lambda: changes.append(vm, built, item) if (item := vm.evaluate(node.elt)).options else None,
    )
    return built


rule(ast.ListComp)(_listed)


@rule(ast.SetComp)
def _set_comprehension(vm: Machine, node: ast.SetComp) -> Value:
    built = containers.set_of(vm, set)
    comprehend(
        vm,
        node.generators,
        lambda: containers.add(vm, built, item) if (item := vm.evaluate(node.elt)).options else None,
    )
    return built


@rule(ast.DictComp)
def _dict_comprehension(vm: Machine, node: ast.DictComp) -> Value:
    built = vm.new(dict)

    def emit() -> None:
        key, value = vm.evaluate(node.key), vm.evaluate(node.value)
        if not vm.ended:
            changes.store(vm, built, key, value)

    comprehend(vm, node.generators, emit)
    return built


@rule(ast.GeneratorExp)
def _generator(vm: Machine, node: ast.GeneratorExp) -> Value:
    first = vm.evaluate(node.generators[0].iter)
    return vm.call(functions.closure(vm, node), Args((first,)))


@rule(ast.Lambda)
def _lambda(vm: Machine, node: ast.Lambda) -> Value:
    return functions.closure(vm, node)


@rule(ast.Await)
def _await(vm: Machine, node: ast.Await) -> Value:

    return awaited(vm, vm.evaluate(node.value))


@rule(ast.Yield)
def _yield(vm: Machine, node: ast.Yield) -> Value:
    functions.emit(vm, NONE if node.value is None else vm.evaluate(node.value))
    return NONE


@rule(ast.YieldFrom)
def _yield_from(vm: Machine, node: ast.YieldFrom) -> Value:
    for_each(vm, value := vm.evaluate(node.value), lambda item: functions.emit(vm, item))
    return vm.answer(types.ANY, value.deps)


def _argument(vm: Machine, call: ast.AST, node: ast.expr) -> Value:
    if not (isinstance(node, ast.GeneratorExp) and is_consumed_at_once(call, node)):
        return vm.evaluate(node)
    outer, vm.node = vm.node, node
    try:
        return _listed(vm, node)
    finally:
        vm.node = outer


def _arguments(vm: Machine, node: ast.Call) -> Args:
    positional: list[Value] = []
    spread: list[Value] = []
    more = BOTTOM
    for part in node.args:
        if not isinstance(part, ast.Starred):
            value = _argument(vm, node, part)
            positional, more = (positional, vm.join(more, value)) if spread else ([*positional, value], more)
            spread += [new_sequence(vm, list, value)] if spread else []
        elif (value := _argument(vm, part, part.value)).options:
            value = (
                value
                if all(conditions.is_container(ref.obj) for ref in value.refs)
                else containers.sequence_of(vm, list, value)
            )
            entries = iterate(vm, value, at_once=True).entries
            if entries is not None and not spread and not any(entry.may_be_absent for entry in entries):
                positional += entries
            else:
                held, found = elements(vm, value)
                spread, more = [*spread, value], vm.join(more, held.on(found.order | found.shape))
    keywords: dict[str, Value] = {}
    unknown = BOTTOM
    for keyword in node.keywords:
        value = vm.evaluate(keyword.value)
        if keyword.arg is not None or vm.ended:
            keywords[keyword.arg or ""] = value
            continue
        containers.update(vm, mapping := vm.new(dict), value, as_mapping=True)
        _, cell = vm.open(mapping.refs[0].obj)
        named = {key: lookup(vm, mapping, constant(key)) for key in cell.fields if type(key) is str}
        keywords.update(
            {key: conditions.or_default(vm, held, keywords.get(key, MISSING)) for key, held in named.items()}
        )
        if not cell.is_closed:
            unknown = vm.join(unknown, mapping)
    vm.calling(node)
    return Args(tuple(positional), keywords, tuple(spread), more, unknown)


@rule(ast.Call)
def _call(vm: Machine, node: ast.Call) -> Value:

    match node.func:
        case ast.Attribute(ast.Call(ast.Name("super")) as call, name):
            receiver, after = attributes.super_of(vm, [vm.evaluate(part) for part in call.args])
            args = _arguments(vm, node)
            return BOTTOM if vm.ended else attributes.call_method(vm, receiver, name, args, after)
        case ast.Attribute(owner, name):
            receiver, args = vm.evaluate(owner), _arguments(vm, node)
            return BOTTOM if vm.ended else vm.call_method(receiver, name, args)
    function, args = vm.evaluate(node.func), _arguments(vm, node)
    if vm.ended:
        return BOTTOM
    real: Any = function.refs[0].obj.real if len(function.refs) == 1 else None
    if any(real is each for each in _SEE_THE_FRAME) and (not args.positional or real in (eval, exec)):
        return vm.host.call(
            vm, f"builtins.{real.__name__}", None, args, lambda: reflection.with_the_frame(vm, real, args)
        )
    return vm.call(function, args)
