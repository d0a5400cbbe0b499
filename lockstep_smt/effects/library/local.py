"""The `local` rows: libraries that work on local files and on objects of their own, in the caller's thread.

Which files and objects is not known, so every event has a doubt. Unlike the fallback, it gives back no wild object.
"""

from __future__ import annotations

import functools
import os
import types as runtime
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import BOTTOM, Ref, Value, plain_ref, reference
from lockstep_smt.effects.domain.world import FILES, FOLDERS, ancestry
from lockstep_smt.effects.library import rows
from lockstep_smt.effects.library.held_code import held_by
from lockstep_smt.effects.library.row_limits import use_streams
from lockstep_smt.effects.library.table import Row
from lockstep_smt.effects.python import changes
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.attributes import Bound, is_namespace
from lockstep_smt.effects.python.code import code_of
from lockstep_smt.effects.python.conditions import is_container
from lockstep_smt.effects.python.fallback import doubting
from lockstep_smt.effects.python.reading import inspect, read
from lockstep_smt.load.stubs.stand_ins import stub_behind
from lockstep_smt.model import types

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_KEPT = "<kept>"


def is_local(vm: Machine, obj: Obj) -> bool:
    """Whether it is one of such a library's objects."""
    row = vm.table.row(obj.path) if obj.path and obj.kind != "wild" else None
    return row is not None and row.kind == "local"


def _mapped_class(vm: Machine, obj: Obj) -> type | None:
    """A class of the project's whose base is the library's, as a table's is, if this is one or an instance of one."""
    cls = obj.real if obj.kind == "live" and isinstance(obj.real, type) else obj.cls
    row = vm.table.row_of_class(cls) if isinstance(cls, type) and stub_behind(cls) else None
    return cls if row is not None and row.kind == "local" else None


def is_mapped(vm: Machine, method: runtime.FunctionType) -> bool:
    cls = method.__globals__.get(method.__qualname__.partition(".")[0])
    return not isinstance(cls, type) or _mapped_class(vm, vm.world.adopt(cls).refs[0].obj) is not None


def _is_code(vm: Machine, obj: Obj) -> bool:
    if _mapped_class(vm, obj) is not None:
        return False
    if obj.kind == "live" and isinstance(obj.real, type):
        return vm.table.is_users(obj.real)
    callable_ = obj.cls in (runtime.FunctionType, runtime.MethodType, runtime.BuiltinFunctionType, Bound)
    plain = vm.table.is_data(obj.real) if obj.kind == "live" else obj.cls is None or vm.table.is_record(obj.cls)
    known = plain or is_container(obj) or obj.cls.__name__ == "File" or vm.table.row_of_class(obj.cls) is not None
    return callable_ or not known or _has_methods(vm, obj.cls) or bool(held_by(vm, obj))


def _functions_of(vm: Machine, cls: object) -> list[runtime.FunctionType]:
    own = (held for base in getattr(cls, "__mro__", ()) if vm.table.is_users(base) for held in vars(base).values())
    inner = (getattr(held, "fget", None) or getattr(held, "__func__", held) for held in own)
    written = (each for each in inner if type(each) is runtime.FunctionType and vm.table.wraps_users(each))
    return [each for each in written if not each.__code__.co_filename.startswith("<")]


def _has_methods(vm: Machine, cls: object) -> bool:
    return bool(_functions_of(vm, cls))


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


def _run_hooks(vm: Machine, cls: type, path: str, answer: Value) -> int:
    """The library runs a table's validators and special methods, and the program its properties on what comes back."""
    deps = 0
    for function in _functions_of(vm, cls):
        if function.__name__.startswith("__") or getattr(code_of(vm, function).node, "decorator_list", None):
            with doubting(vm, f"`{path}` may call the methods of `{cls.__name__}`"):
                call = functools.partial(vm.call, vm.world.adopt(function), Args(more=answer))
                deps |= inspect(vm, vm.sometimes(call)).deps
    return deps


def local(vm: Machine, row: Row, path: str, receiver: Value | None, args: Args) -> Value:
    values, doubt = [rows.consumed(vm, value) for value in args.values()], f"`{path}` may change what it is given"
    given = [*([receiver] if receiver else []), *values]
    with doubting(vm, doubt):
        seen = inspect(vm, *given)
    if any(obj.kind == "wild" or (obj.kind != "variable" and _is_code(vm, obj)) for obj in seen.objects):
        reason = f"`{row.pattern}` is given code of the project's, or an object that is not known"
        return vm.fallback(reason, given, path.partition(".")[0])
    deps = seen.deps | use_streams(vm, args, writes=True)
    answer = vm.answer(types.ANY, deps, path=row.pattern)
    arguments = list(dict.fromkeys(vm.resolve(ref.obj) for value in values for ref in value.refs))
    for cls in dict.fromkeys(filter(None, (_mapped_class(vm, obj) for obj in seen.objects))):
        deps |= _run_hooks(vm, cls, path, answer)
    own = [obj for obj in seen.objects if obj.kind != "named" and is_local(vm, obj)]
    rows_ = [obj for obj in seen.objects if _mapped_class(vm, obj) is obj.cls is not None]
    held = [reference(obj) for obj in arguments if obj.kind != "named" and obj not in own and not is_namespace(obj)]
    holders = [ref.obj for ref in (*answer.refs, *(receiver.refs if receiver else ())) if ref.obj.kind == "given"]
    for obj in dict.fromkeys([*(ref.obj for value in held for ref in value.refs), *own, *rows_]):
        if obj.cls not in (tuple, frozenset) and obj.name != "os.environ":
            changes.change(vm, reference(obj, deps), "changes", lambda _, cell: changes.loosened(vm, cell), doubt=doubt)
    vm.escape(*held)
    for obj in holders if held else ():
        vm.world.put(obj, Cell({_KEPT: vm.published(vm.join(*held))}))
    # What was loaded from a missing package is part of its library's state.
    is_loaded = any(obj.kind == "named" and _is_an_instance(obj) for obj in seen.objects)
    vm.may_raise(deps := touch_outside(vm, path, deps, changing=is_loaded or not vm.table.writes_no_file(path)))
    # What it gives may lie in the object that it was called on, or be a row that that object was given.
    parts = receiver.where(lambda atom: type(atom) is Ref and atom.obj.kind == "given") if receiver else BOTTOM
    return vm.join(answer, vm.mapped(parts, plain_ref), *map(reference, rows_ if parts.options else ())).on(deps)
