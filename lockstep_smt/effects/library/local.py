"""The `local` rows: libraries that work on local files and on objects of their own, in the caller's thread.

Which files and objects is not known, so every event has a doubt. Unlike the fallback, it gives back no wild object.
"""

from __future__ import annotations

import functools
import inspect as signatures
import os
import types as runtime
from collections.abc import Hashable
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import BOTTOM, Ref, Value, plain_ref, reference
from lockstep_smt.effects.domain.world import FILES, FOLDERS, ancestry
from lockstep_smt.effects.library import rows
from lockstep_smt.effects.library.files import File
from lockstep_smt.effects.library.held_code import given_at_loading, held_by
from lockstep_smt.effects.library.mapped_classes import functions_of, hooks_of, mapped_class
from lockstep_smt.effects.library.row_limits import use_streams
from lockstep_smt.effects.library.table import Row, path_of
from lockstep_smt.effects.python import changes
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.attributes import is_namespace
from lockstep_smt.effects.python.conditions import is_container
from lockstep_smt.effects.python.fallback import doubting
from lockstep_smt.effects.python.reading import Seen, inspect, read
from lockstep_smt.model import types

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_KEPT = "<kept>"
_FIXED = (tuple, frozenset, runtime.FunctionType, runtime.BuiltinFunctionType, runtime.CellType)
# These call a function that they are given in the caller's thread.
_CALLING_BACK = ("sqlalchemy", "sqlmodel", "jinja2")


def is_local(vm: Machine, obj: Obj) -> bool:
    """Whether it is one of such a library's objects."""
    row = vm.table.row(obj.path) if obj.path and obj.kind != "wild" else None
    return row is not None and row.kind == "local"


def _is_understood(vm: Machine, obj: Obj) -> bool:
    """Whether it is data, an object of a library in the table, or a function that does nothing to the process."""
    if obj.kind == "wild":
        return False
    if obj.kind in ("variable", "named") or mapped_class(vm, obj) is not None:
        return True
    if obj.kind == "live" and (isinstance(obj.real, type) or signatures.isroutine(obj.real)):
        if isinstance(obj.real, type):
            return not (vm.table.is_users(obj.real) and functions_of(vm, obj.real))
        owner = getattr(obj.real, "__self__", None)
        path = f"{path_of(owner)}.{obj.real.__name__}" if isinstance(owner, type) else path_of(obj.real)
        return (row := vm.table.row(path)) is not None and row.kind in ("pure", "formats", "clock")
    plain = vm.table.is_data(obj.real) if obj.kind == "live" else obj.cls is None or vm.table.is_record(obj.cls)
    known = plain or is_container(obj) or obj.cls is File or vm.table.row_of_class(obj.cls) is not None
    return known and not functions_of(vm, obj.cls) and not held_by(vm, obj)


def touch_outside(vm: Machine, path: str, deps: int, changing: bool) -> int:
    """Use the files, the environment and the library's own state. Says what that depends on."""
    doubt = f"`{path}` may use local files, and the state of its library"
    places = vm.world.kept(FILES), vm.world.kept(FOLDERS), vm.world.state_of(path.partition(".")[0])
    for place in places if changing else ():
        changes.change(vm, reference(place, deps), "changes", doubt=doubt)
    for place in (*places, vm.world.adopt(os.environ).refs[0].obj):
        deps |= read(vm, Ref(place), ANY_KEY, "value", doubt=doubt)
    return deps


def _is_an_instance(obj: Obj) -> bool:
    root = ancestry(obj)[0]
    return root.real is None or "()" in repr(root.real)


def looked_into(vm: Machine, owner: Value) -> int:
    """Reading an attribute of a library's object may fill it in, which another task that has the object can see."""
    deps = 0
    for obj in (ref.obj for ref in owner.refs if not vm.is_private(ref.obj)):
        if obj.path and (obj.kind == "wild" or is_local(vm, obj)):
            state = vm.world.state_of(package := obj.path.partition(".")[0])
            doubt = f"reading an attribute of an object of `{package}` may change it"
            changes.change(vm, reference(state), "changes", doubt=doubt)
            deps |= read(vm, Ref(state), ANY_KEY, "value", doubt=doubt)
    return deps


def _within_reach(vm: Machine, given: list[Value]) -> Seen:
    """All that it is given, with what its loaded objects hold and what the tables among them bring."""
    seen, known = inspect(vm, *given), set[Hashable]()
    while True:
        classes = dict.fromkeys(filter(None, (mapped_class(vm, obj) for obj in seen.objects)))
        more = [value for obj in seen.objects for value in given_at_loading(vm, obj)]
        more += [hook for cls in classes for hook in hooks_of(vm, cls)]
        if not (fresh := {value.refs[0].obj: value for value in more if value.refs[0].obj not in known}):
            return seen
        known.update(fresh)
        seen = inspect(vm, *(given := [*given, *fresh.values()]))


def _is_own_function(vm: Machine, obj: Obj) -> bool:
    return obj.cls is runtime.FunctionType and (obj.kind == "made" or vm.table.wraps_users(obj.real))


def local(vm: Machine, row: Row, path: str, receiver: Value | None, args: Args) -> Value:
    values, doubt = [rows.consumed(vm, value) for value in args.values()], f"`{path}` may change what it is given"
    given, package = [*([receiver] if receiver else []), *values], path.partition(".")[0]
    with doubting(vm, doubt):
        seen = _within_reach(vm, given)
    functions = [obj for obj in seen.objects if _is_own_function(vm, obj)] if package in _CALLING_BACK else []
    if not all(obj in functions or _is_understood(vm, obj) for obj in seen.objects):
        reason = f"`{row.pattern}` is given code of the project's, or an object that is not known"
        return vm.fallback(reason, [*given, *map(reference, seen.objects)], package)
    deps = seen.deps | use_streams(vm, args, writes=True)
    answer = vm.answer(types.ANY, deps, path=row.pattern)
    data = [obj for obj in seen.objects if obj.kind not in ("named", "variable") and obj.cls not in _FIXED]
    data = [obj for obj in data if not is_namespace(obj) and obj.name != "os.environ"]
    programs = [reference(obj) for obj in data if not obj.path]
    for function in (function for function in functions if (function, path) not in vm.calling_back):
        vm.calling_back.add((function, path))
        with doubting(vm, f"`{path}` may call code of the project's"):
            call = functools.partial(vm.call, reference(function), Args(more=vm.join(answer, *programs)))
            deps |= inspect(vm, vm.sometimes(call)).deps
        vm.calling_back.discard((function, path))
    for obj in data:
        changes.change(vm, reference(obj, deps), "changes", lambda _, cell: changes.loosened(vm, cell), doubt=doubt)
    # It may keep its arguments in what it gives, or in the object that it was called on.
    parts = receiver.where(lambda atom: type(atom) is Ref and atom.obj.kind == "given") if receiver else BOTTOM
    if kept := [part for value in values if (part := value.where(lambda atom: type(atom) is Ref)).options]:
        vm.escape(*kept)
        for ref in (*answer.refs, *(receiver.refs if receiver else ())):
            if ref.obj.kind in ("given", "live") or (ref.obj.kind == "named" and _is_an_instance(ref.obj)):
                vm.world.put(ref.obj, Cell({_KEPT: vm.published(vm.join(*kept))}))
    # What was loaded from a missing package is part of its library's state.
    is_loaded = any(obj.kind == "named" and _is_an_instance(obj) for obj in seen.objects)
    vm.may_raise(deps := touch_outside(vm, path, deps, changing=is_loaded or not vm.table.writes_no_file(path)))
    if row.returns:
        return rows.result(vm, row.returns, None, deps)
    found = (reference(obj) for obj in data if receiver and mapped_class(vm, obj) is not None)
    return vm.join(answer, vm.mapped(parts, plain_ref), *found).on(deps)
