"""What each kind of row in the table means."""

from __future__ import annotations

import datetime
import decimal
import functools
import re
import sys
import types as runtime
import uuid
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain import loaded, terms
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.names import Obj, Term
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import NONE, Atom, Ref, Value, opaque, reference, value_of
from lockstep_smt.effects.domain.world import ancestry
from lockstep_smt.effects.library.held_code import run_held_code
from lockstep_smt.effects.library.table import Row
from lockstep_smt.effects.python import changes, containers, state_uses
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.attributes import Bound
from lockstep_smt.effects.python.code import user_method
from lockstep_smt.effects.python.iteration import new_sequence
from lockstep_smt.effects.python.lookups import held_under
from lockstep_smt.effects.python.loops import repeat
from lockstep_smt.effects.python.reading import Seen, inspect, term_of
from lockstep_smt.model import types
from lockstep_smt.support.reflection import path_of_class

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

# The path of data that a pure function made. Its own methods are pure too.
PURE = "<pure>"
_SCALARS: dict[str, tuple[type, ...]] = {
    "str": (str,), "int": (int,), "float": (float,), "bytes": (bytes,), "number": (int, float), "uuid": (uuid.UUID,),
    "datetime": (datetime.datetime,), "date": (datetime.date,), "decimal": (decimal.Decimal,), "pattern": (re.Pattern,),
    "match": (re.Match,), "timedelta": (datetime.timedelta,),
}  # fmt: skip
_TYPES: dict[str, types.Type] = {
    "bool": types.BOOL,
    "list[str]": types.ListOf(types.STR),
    "tuple[str, int]": types.TupleOf((types.STR, types.INT)),
    "list[Any]": types.ListOf(types.ANY),
}
_FUNCTIONS = (runtime.FunctionType, runtime.MethodType, Bound)


def result(vm: Machine, returns: str, term: Term | None, deps: int, path: str = PURE) -> Value:
    if returns in _SCALARS:
        value = vm.join(*(opaque(cls) for cls in _SCALARS[returns]), *([NONE] if returns == "match" else []))
        return vm.known_as(value, term).on(deps)
    if returns == "None":
        return NONE
    type_ = _TYPES.get(returns, types.ANY)
    site = vm.site()
    return vm.known_as(vm.world.given(site, type_, site, path=path), term or vm.names.term("answer", site, None)).on(
        deps
    )


def request(vm: Machine, path: str, values: list[Value], names: Iterable[str], seen: Seen) -> Term | None:
    parts = (terms.exact(term_of(vm, value)) for value in values)
    return terms.applied(vm.names, f"{path}{list(names) or ''}", *parts) if seen.stable else None


def callbacks_in(vm: Machine, objects: list[Obj]) -> list[Value]:
    """The project's code among what a library is given."""
    functions = (
        obj
        for obj in objects
        if obj.cls in _FUNCTIONS
        and (obj.kind == "made" or vm.table.wraps_users(getattr(obj.real, "__func__", obj.real)))
    )
    handlers = (
        obj
        for obj in objects
        if loaded.is_a(obj.cls, "langchain_core.callbacks.base.BaseCallbackHandler") and vm.table.is_users(obj.cls)
    )
    return [reference(obj) for obj in (*functions, *handlers)]


def consumed(vm: Machine, value: Value) -> Value:
    lazy = any(ref.obj.cls is Iterator for ref in value.refs)
    return containers.sequence_of(vm, list, value) if lazy else value


def _is_code(vm: Machine, atom: Atom) -> bool:
    if type(atom) is not Ref:
        return False
    cls = atom.obj.cls
    return (
        cls in (*_FUNCTIONS, functools.partial)
        or user_method(vm, cls, "__call__")
        or bool(callbacks_in(vm, [atom.obj]))
    )


def looked_at(vm: Machine, args: Args) -> tuple[list[Value], Seen]:
    """A pure function may call the functions that it is given, one at a time, on parts of its other arguments."""
    values = [consumed(vm, value) for value in args.values()]
    seen = inspect(vm, *values)
    if any(vm.table.has_own_code(obj.cls) for obj in seen.objects):
        seen = seen._replace(deps=seen.deps | inspect(vm, *values, mode="compared").deps)
    if functions := [part for value in values if (part := value.where(functools.partial(_is_code, vm))).options]:
        results = new_sequence(vm, list)
        parts = vm.join(
            vm.answer(deps=seen.deps, path=PURE),
            *(
                reference(obj, seen.deps)
                for obj in seen.sure
                if obj.cls not in _FUNCTIONS and obj.kind != "variable" and obj.cls is not runtime.CellType
            ),
        )
        for function in functions:
            repeat(vm, lambda: changes.append(vm, results, vm.call(function, Args(more=parts))), seen.deps)  # noqa: B023
        values.append(results)
        seen = inspect(vm, *values)._replace(stable=False)
    return values, seen


def pure(vm: Machine, row: Row, path: str, receiver: Value | None, args: Args) -> Value:
    values, seen = looked_at(vm, args.after(receiver) if receiver else args)
    (vm.may_fail if row.kind == "pure" else vm.may_raise)(seen.deps)
    return result(vm, row.returns, request(vm, path, values, args.keywords, seen) if args.is_exact else None, seen.deps)


def holding(vm: Machine, values: list[Value], seen: Seen, cls: Any = None) -> Value:
    """An object with any shape, which may hold any of what was seen."""
    parts = [reference(obj) for obj in seen.sure if obj.cls is not runtime.CellType]
    built = vm.new(cls)
    held = vm.join(built, vm.answer(path=PURE), *values, *parts).on(seen.deps)._replace(order=0)
    vm.state.heap[built.refs[0].obj] = Cell(rest=held, shape=seen.deps, shuffled=True, repeats=True)
    return built.on(seen.deps)


def holds(vm: Machine, row: Row, path: str, receiver: Value | None, args: Args) -> Value:
    values, seen = looked_at(vm, args.after(receiver) if receiver else args)
    vm.may_raise(seen.deps)
    return holding(vm, values, seen)


def changes_first(vm: Machine, row: Row, path: str, receiver: Value | None, args: Args) -> Value:
    if not args.positional:
        return vm.fallback(f"the first argument of `{path}` is not known", args.values())
    values, seen = looked_at(vm, args)
    target, added = args.positional[0], vm.join(*values[1:])

    def edit(_: Obj, cell: Cell) -> Cell:
        return changes.loosened(vm, cell)._replace(
            rest=vm.join(cell.rest, added), shape=cell.shape | seen.deps, role="item", repeats=True
        )

    changes.change(vm, target, "changes", edit, (added,))
    if row.declared:
        for inner in (
            obj for obj in inspect(vm, target, mode="kept").objects if obj not in [ref.obj for ref in target.refs]
        ):
            changes.change(vm, reference(inner, seen.deps), "changes", edit, (added,), doubt=f"`{path}` may change it")
    return vm.join(
        NONE,
        *(held_under(vm, *vm.open(ref.obj), ANY_KEY) for ref in target.refs),
        *([vm.answer()] if row.declared else []),
    ).on(seen.deps)


def _fill_caches(vm: Machine, path: str, reached: list[Obj]) -> None:
    """A model's cache leaves its answers as they are, but other code may look into it."""
    usual = vm.world.adopt(getattr(sys.modules.get("langchain_core.globals"), "_llm_cache", None))
    for obj in (*reached, *(ref.obj for ref in usual.refs)):
        if loaded.is_a(obj.cls, "langchain_core.caches.BaseCache"):
            changes.change(vm, reference(obj), "changes", doubt=f"`{path}` may fill the cache")


def asked_of(vm: Machine, path: str, receiver: Value | None, args: Args) -> tuple[Term | None, int]:
    """Make a request of a service. Gives its term, and what the answer depends on."""
    values = [*([receiver] if receiver else []), *(consumed(vm, value) for value in args.values())]
    seen = inspect(vm, *values)
    own = [
        vm.open(ref.obj)[1].fields.get(name, NONE)
        for ref in (receiver.refs if receiver else ())
        for name in ("callbacks", "cache")
        if ref.obj.kind == "live"
    ]
    deps, reached = seen.deps, [*seen.objects, *inspect(vm, *own, mode="kept").objects]
    _fill_caches(vm, path, reached)
    deps |= run_held_code(vm, receiver, opaque(str, deps)) if receiver else 0
    if code := callbacks_in(vm, reached):
        deps |= vm.fallback(f"`{path}` is given code of the project's, which it may call at any time", code).deps
    for handle in (
        obj for obj in seen.objects if obj.cls is not None and path_of_class(obj.cls).endswith(".files.File")
    ):
        deps |= inspect(vm, vm.call_method(reference(handle), "read", given())).deps
    term = request(vm, path, values, args.keywords, seen) if args.is_exact else None
    # A constant request that fills a cache fails for every task or for none.
    vm.may_raise(deps if term is None or term.leaves else deps & ~vm.names.mask("read", "probe"))
    return term, deps


def is_constructor(path: str) -> bool:
    name = path.rpartition(".")[2]
    return name[:1].isupper() or name in ("init_chat_model", "init_embeddings")


def handle(vm: Machine, path: str, deps: int, term: Term | None = None, parent: Obj | None = None) -> Value:
    """A library's object that is made as the task runs."""
    site = vm.site()
    obj = vm.names.obj(("handle", site, path), "named", path=path, site=parent.site if parent else site, parent=parent)
    return value_of(Ref(obj, term), deps)


def service(vm: Machine, row: Row, path: str, receiver: Value | None, args: Args) -> Value:
    term, deps = asked_of(vm, path, receiver, args)
    if is_constructor(path):
        return handle(vm, path, deps, term)
    vm.note("service", row.pattern)
    state_uses.called(vm, path)
    return vm.answer(types.ANY, deps, term, path)


def clock(vm: Machine, row: Row, path: str, receiver: Value | None, args: Args) -> Value:
    if row.returns != "None":
        vm.note("service", path)
    deps = inspect(vm, *args.values()).deps | vm.source("varies")
    return result(vm, row.returns, vm.names.term("answer", vm.site(), None), deps)


def state_of(receiver: Value) -> Value:
    roots = (ancestry(ref.obj)[0] if ref.obj.kind == "named" else ref.obj for ref in receiver.refs)
    return Value(tuple({Ref(root): 1 for root in roots}.items()), receiver.deps)
