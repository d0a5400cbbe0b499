"""The expressions and statements that node inference treats differently from the reducer prover."""

from __future__ import annotations

import ast
import contextlib
import functools
import inspect
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import replace
from enum import Enum
from typing import TYPE_CHECKING

from lockstep_smt.inference import operations, outside
from lockstep_smt.inference.unknowns import Lost, Many, Open, Unknown, derived, origins_of, parts_of, type_of
from lockstep_smt.inference.volatility import rebound_in
from lockstep_smt.model import types
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term
from lockstep_smt.symbolic import source, statements
from lockstep_smt.symbolic.callables import Closure, DictView, Keywords, Partial, Scope
from lockstep_smt.symbolic.expressions import bind, condition
from lockstep_smt.symbolic.signals import BREAK, Exit, Raised, Unsupported
from lockstep_smt.symbolic.values import NONE, Const, Items, Obj, Ref, Sym, Table, Value, is_set, options_of

if TYPE_CHECKING:
    from lockstep_smt.inference.machine import NodeMachine

_MOST_ROUNDS = 5
_LONGEST_UNROLLED = 40
_MOST_ALTERNATIVES = 12
_SEE_EVERY_VARIABLE = ((Const(locals), 0), (Const(vars), 0), (Const(eval), 1), (Const(exec), 1))
_MOST_OPTIONAL_KEYWORDS = 2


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
    return Unknown(types.STR, origins=origins_of(*pieces))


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
        return _with_every_variable(vm, arguments, scope)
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


def _with_every_variable(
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
            made = _with_every_variable(vm, [NONE], scope, "it defines a class with methods") if has_code else Unknown()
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
    outer, vm.repeat_started = vm.repeat_started, vm.once(lambda: vm.clock)
    try:
        _until_stable(vm, iteration)
    finally:
        vm.repeat_started = outer


def _until_stable(vm: NodeMachine, iteration: Callable[[], object]) -> None:
    shapes: dict[Ref, Hashable] = {}
    for _ in range(_MOST_ROUNDS):
        started = vm.once(lambda: vm.clock)
        outcomes = vm.explore(lambda: nothing(iteration()) if vm.branch(vm.maybe()) else None)
        written = (ref for outcome in outcomes if outcome.kind is None for ref in outcome.writes)
        before = {ref: ref.data for ref in written if ref.born <= started}
        vm.resume(outcomes)
        for ref, old in before.items():
            vm.write(ref, _blurred(vm, ref.data, old))
        now = {**shapes, **{ref: _shape(ref.data) for ref in before}}
        if now == shapes:
            return
        shapes = now
    raise Unsupported("a loop whose effects keep growing")


def _shape(value: Value) -> Hashable:
    """The constants and kinds of thing in the value, apart for each key, field or place that it has."""
    places: dict[Hashable, list[Value]] = {}
    for _, option in options_of(value):
        known = option.known if isinstance(option, Open) else option
        if isinstance(known, Table):
            parts: Iterable[tuple[Hashable, Value]] = ((_shape(entry.key), entry.value) for entry in known.entries)
        else:
            parts = known.fields if isinstance(known, Obj) else enumerate(getattr(known, "items", ()))
        for place, part in parts:
            places.setdefault(place, []).append(part)
    inner = frozenset((place, frozenset(map(_traits, parts))) for place, parts in places.items())
    return _traits(value), inner


def _traits(value: Value) -> Hashable:
    return frozenset(map(_trait, parts_of(value)))


def _trait(part: Value) -> Hashable:
    if isinstance(part, Unknown):
        return part.aliases, bool(part.lost), part.fresh
    return part if isinstance(part, Const) else getattr(part, "kind", "")


def _is_collection(data: Value) -> bool:
    return is_set(data) or (isinstance(data, Items | Many) and data.cls is not tuple)


def _blurred(vm: NodeMachine, new: Value, old: Value) -> Value:
    """The value with its guards made independent, as different iterations may each contribute a part."""
    if new is old:
        return new
    options = [option for _, option in options_of(new)]
    if all(map(_is_collection, options)):
        entries = {item: None for option in options for _, item in operations.entries_of(vm, option)}
        distinct = {(type(item), _shape(item)): _blurred_scalar(vm, item) for item in entries}
        cls = set if is_set(options[0]) else getattr(options[0], "cls", list)
        return Many(tuple((vm.maybe(), item) for item in distinct.values()), cls)
    blurred: dict[Hashable, Value] = {}
    for option in options:
        value = _blurred_option(vm, option, old)
        if isinstance(value, Unknown) and not value.aliases and not value.echo:
            blurred.setdefault((value.type, _shape(value)), value)
        else:
            blurred.setdefault(value if isinstance(value, Const) else id(value), value)
    return operations.one_among(vm, list(blurred.values()))


def _blurred_option(vm: NodeMachine, option: Value, old: Value) -> Value:
    match option:
        case Open(known, rest):
            return Open(_blurred_table(vm, known, old), rest)
        case Table():
            return _blurred_table(vm, option, old)
        case Obj(cls, fields):
            was = dict(old.fields) if isinstance(old, Obj) else {}
            return Obj(cls, tuple((name, _blurred(vm, item, was.get(name, NONE))) for name, item in fields))
    return _blurred_scalar(vm, option)


def _blurred_table(vm: NodeMachine, table: Table, old: Value) -> Table:
    before = [option.known if isinstance(option, Open) else option for _, option in options_of(old)]
    was = {entry.key: entry for known in before if isinstance(known, Table) for entry in known.entries}
    entries = []
    for entry in table.entries:
        if entry != was.get(entry.key):
            guard = entry.guard if entry.guard is t.TRUE else vm.maybe()
            entry = replace(entry, guard=guard, value=_blurred(vm, entry.value, NONE))
        entries.append(entry)
    return replace(table, entries=tuple(entries))


def _blurred_scalar(vm: NodeMachine, value: Value) -> Value:
    """Numbers change at every iteration. Text that does is caught by the limit on rounds."""
    if isinstance(value, Sym) or (isinstance(value, Const) and type(value.value) in (int, float)):
        return Unknown(type_of(value))
    return replace(value, nonnegative=False) if isinstance(value, Unknown) and value.nonnegative else value
