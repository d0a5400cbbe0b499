"""The `local` rows: libraries that work on local files and on objects of their own, in the caller's thread.

Which files and objects is not known, so every event has a doubt. Unlike the fallback, it gives back no wild object.
"""

from __future__ import annotations

import os
import types as runtime
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import Ref, Value, reference
from lockstep_smt.effects.domain.world import FILES, FOLDERS
from lockstep_smt.effects.library import rows
from lockstep_smt.effects.library.held_code import held_by
from lockstep_smt.effects.library.row_limits import use_streams
from lockstep_smt.effects.library.table import Row
from lockstep_smt.effects.python import changes, tasks
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.attributes import Bound
from lockstep_smt.effects.python.conditions import is_container
from lockstep_smt.effects.python.fallback import doubting
from lockstep_smt.effects.python.reading import inspect, read
from lockstep_smt.load.stubs.stand_ins import stub_behind
from lockstep_smt.model import types

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine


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


def _functions_of(vm: Machine, cls: object) -> list[object]:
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


def local(vm: Machine, row: Row, path: str, receiver: Value | None, args: Args) -> Value:
    given = [*([receiver] if receiver else []), *(rows.consumed(vm, value) for value in args.values())]
    state, doubt = vm.world.state_of(path.partition(".")[0]), f"`{path}` may change what it is given"
    # It may keep what it is given, and use that in any later call.
    kept = vm.open(state)[1].rest
    with doubting(vm, doubt):
        seen = inspect(vm, *given, kept)
    if any(obj.kind == "wild" or (obj.kind != "variable" and _is_code(vm, obj)) for obj in seen.objects):
        reason = f"`{row.pattern}` is given code of the project's, or an object that is not known"
        return vm.fallback(reason, [*given, kept], path.partition(".")[0])
    deps = seen.deps | use_streams(vm, args, writes=True)
    answer = vm.answer(types.ANY, deps, path=row.pattern)
    direct = {vm.resolve(ref.obj) for value in given for ref in value.refs}
    for cls in dict.fromkeys(filter(None, (_mapped_class(vm, obj) for obj in seen.objects if obj in direct))):
        for function in _functions_of(vm, cls):
            with doubting(vm, f"`{path}` may call the methods of `{cls.__name__}`"):
                call = lambda: tasks.awaited(vm, vm.call(vm.world.adopt(function), Args(more=answer)))  # noqa: B023, E731
                deps |= inspect(vm, vm.sometimes(call)).deps
    own = [obj for obj in seen.objects if is_local(vm, obj) or _mapped_class(vm, obj) is obj.cls is not None]
    for obj in (obj for obj in seen.objects if obj in direct or obj in own):
        if obj.cls not in (tuple, frozenset) and not isinstance(obj.real, type) and not _is_a_name(obj):
            changes.change(vm, reference(obj, deps), "changes", lambda _, cell: changes.loosened(vm, cell), doubt=doubt)
    held = [reference(obj) for obj in seen.objects if obj in direct and not is_local(vm, obj)]
    vm.escape(*held)
    vm.world.put(state, Cell(rest=vm.published(vm.join(*held))))
    vm.may_raise(deps := touch_outside(vm, path, deps, changing=True))
    # Its result may lie in, or be, another of its objects.
    related = (reference(obj) for obj in own if obj.kind != "named" and (obj in direct or obj.cls is not None))
    return vm.join(answer, *related).on(deps)


def _is_a_name(obj: Obj) -> bool:
    """What was loaded from a missing package is part of the library's state."""
    return obj.kind == "named" or loaded.is_a(obj.cls, "os._Environ")
