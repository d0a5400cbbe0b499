"""The expressions and statements that node inference treats differently from the reducer prover."""

from __future__ import annotations

import ast
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from enum import Enum
from typing import TYPE_CHECKING

from lockstep_smt.inference import operations
from lockstep_smt.inference.unknowns import Lost, Many, Open, Unknown, parts_of, type_of
from lockstep_smt.inference.volatility import rebound_in
from lockstep_smt.model import types
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term
from lockstep_smt.symbolic import statements
from lockstep_smt.symbolic.callables import DictView, Scope
from lockstep_smt.symbolic.expressions import bind, condition
from lockstep_smt.symbolic.signals import BREAK, Exit, Raised, Unsupported
from lockstep_smt.symbolic.values import NONE, Const, Items, Obj, Ref, Sym, Table, Value, is_set, options_of

if TYPE_CHECKING:
    from lockstep_smt.inference.machine import NodeMachine

_MOST_ROUNDS = 5
_LONGEST_UNROLLED = 40
_MOST_ALTERNATIVES = 12


def nothing(_: object) -> None:
    return None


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
    return Unknown(types.STR)


def _call(vm: NodeMachine, node: ast.Call, scope: Scope) -> Value:
    from lockstep_smt.inference import outside

    if isinstance(node.func, ast.Attribute):
        function: Value = outside.method_of(vm, vm.evaluate(node.func.value, scope), node.func.attr)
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
        elif isinstance(known := vm.peek(value), Table) and all(isinstance(e.key, Const) for e in known.entries):
            keywords.update({getattr(e.key, "value", ""): e.value for e in known.entries if vm.branch(e.guard)})
        else:
            exact = False
            arguments.append(value)
    if exact:
        return vm.merged(lambda: vm.call(function, arguments, keywords))
    return vm.merged(lambda: outside.call_loosely(vm, vm.pick(function), [*arguments, *keywords.values()]))


def execute(vm: NodeMachine, node: ast.stmt, scope: Scope) -> bool:
    """False if the executor's own treatment will do."""
    match node:
        case ast.With(items, body) | ast.AsyncWith(items, body):
            for item in items:
                entered = vm.summary(vm.evaluate(item.context_expr, scope))
                if item.optional_vars is not None:
                    bind(vm, item.optional_vars, entered, scope)
            suppresses = any("suppress" in ast.unparse(item.context_expr) for item in items)
            _guarded(vm, body, [ast.ExceptHandler(None, None, [])] if suppresses else [], [], scope)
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
        case ast.Raise():
            raise Raised(Exception)
        case ast.Import(names) | ast.ImportFrom(_, names):
            bound = [alias.asname or alias.name.partition(".")[0] for alias in names]
            vm.or_else(
                lambda: statements.execute(vm, node, scope), lambda lost: _unimported(vm, node, bound, lost, scope)
            )
        case ast.Assign([ast.Name(name)], value) | ast.AugAssign(ast.Name(name), _, value) if (
            scope.find(name) is None and name in rebound_in(scope.file).variables
        ):
            vm.use(vm.evaluate(value, scope))
        case ast.ClassDef(name):
            bind(vm, ast.Name(name), Unknown(), scope)
        case ast.Global():
            pass
        case _:
            return False
    return True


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
                    bind(vm, ast.Name(handler.name), Unknown(), scope)
                return statements.run_block(vm, handler.body, scope)
        raise
    return statements.run_block(vm, orelse, scope)


def _while(vm: NodeMachine, node: ast.While, scope: Scope) -> None:
    def iteration() -> None:
        if vm.branch(condition(vm, node.test, scope)):
            statements.run_iteration(vm, node.body, scope)

    try:
        repeat(vm, iteration)
        # The loop ends only when its test fails, so one more iteration must leave it.
        if vm.branch(condition(vm, node.test, scope)):
            statements.run_iteration(vm, node.body, scope)
            vm.decide([])
    except Exit as jump:
        if jump.kind != BREAK:
            raise
    else:
        statements.run_block(vm, node.orelse, scope)


def known_entries(vm: NodeMachine, iterable: Value) -> list[tuple[Term, Value]] | None:
    what = iterable.what if isinstance(iterable, DictView) else "keys"
    data = vm.peek(iterable.target if isinstance(iterable, DictView) else iterable)
    if isinstance(data, Items):
        return [(t.TRUE, item) for item in data.items]
    if isinstance(data, Table):
        return [
            (e.guard, {"keys": e.key, "values": e.value}.get(what) or Items((e.key, e.value), tuple))
            for e in data.entries
        ]
    raw = getattr(data, "value", None)
    if isinstance(data, Const) and (type(raw) is range or (isinstance(raw, type) and issubclass(raw, Enum))):
        return [(t.TRUE, Const(item)) for item in data.value] if len(data.value) <= _LONGEST_UNROLLED else None
    return None


def repeat(vm: NodeMachine, iteration: Callable[[], object]) -> None:
    """Any number of iterations. What they change is blurred until one more iteration adds nothing to it."""
    shapes: dict[Ref, Hashable] = {}
    for _ in range(_MOST_ROUNDS):
        outcomes = vm.explore(lambda: nothing(iteration()) if vm.branch(vm.maybe()) else None)
        before = {ref: ref.data for outcome in outcomes if outcome.kind is None for ref in outcome.writes}
        vm.resume(outcomes)
        for ref, old in before.items():
            vm.write(ref, _blurred(vm, ref.data, old))
        now = {**shapes, **{ref: _shape(ref.data) for ref in before}}
        if now == shapes:
            return
        shapes = now
    raise Unsupported("a loop whose effects keep growing")


def _shape(value: Value) -> Hashable:
    """The constants, keys and kinds of thing in the value."""
    return frozenset(
        part
        if isinstance(part, Const)
        else (part.aliases, bool(part.lost))
        if isinstance(part, Unknown)
        else getattr(part, "kind", "")
        for part in parts_of(value)
    )


def _blurred(vm: NodeMachine, new: Value, old: Value) -> Value:
    """The value with its guards made independent, as different iterations may each contribute a part."""
    options = [option for _, option in options_of(new)]
    if new is old:
        return new
    if all(isinstance(o, Items | Many) or is_set(o) for o in options) and all(
        getattr(o, "cls", None) is not tuple for o in options
    ):
        entries = {item: None for option in options for _, item in operations.entries_of(vm, option)}
        distinct = {(type(item), _shape(item)): _blurred_scalar(vm, item) for item in entries}
        return Many(
            tuple((vm.maybe(), item) for item in distinct.values()),
            set if is_set(options[0]) else getattr(options[0], "cls", list),
        )
    blurred: dict[Hashable, Value] = {}
    for option in options:
        known = option.known if isinstance(option, Open) else option
        if isinstance(known, Table):
            was = {
                e.key: e
                for _, o in options_of(old)
                for e in getattr(getattr(o, "known", o), "entries", ())
                if isinstance(o, Table | Open)
            }
            changed = (
                e
                if e == was.get(e.key)
                else replace(e, guard=e.guard if e.guard is t.TRUE else vm.maybe(), value=_blurred(vm, e.value, NONE))
                for e in known.entries
            )
            known = replace(known, entries=tuple(changed))
            option = Open(known, option.rest) if isinstance(option, Open) else known
        elif isinstance(option, Obj):
            fields = (
                (name, _blurred(vm, item, (old.get(name) if isinstance(old, Obj) else None) or NONE))
                for name, item in option.fields
            )
            option = Obj(option.cls, tuple(fields))
        option = _blurred_scalar(vm, option)
        merges = isinstance(option, Unknown) and not option.aliases and not option.echo
        blurred.setdefault(
            (type_of(option), _shape(option)) if merges else id(option) if not isinstance(option, Const) else option,
            option,
        )
    return operations.one_among(vm, list(blurred.values()))


def _blurred_scalar(vm: NodeMachine, value: Value) -> Value:
    """Numbers change at every iteration. Text that does is caught by the limit on rounds."""
    if isinstance(value, Sym) or (isinstance(value, Const) and type(value.value) in (int, float)):
        return Unknown(type_of(value))
    return replace(value, nonnegative=False) if isinstance(value, Unknown) and value.nonnegative else value
