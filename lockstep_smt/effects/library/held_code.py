"""The project's code that a library's loaded object holds, such as a splitter's length function or a retry's hook."""

from __future__ import annotations

import gc
import inspect as signatures
import logging
import types as runtime
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.values import Value
from lockstep_smt.effects.domain.world import ancestry
from lockstep_smt.effects.python import tasks
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.fallback import doubting
from lockstep_smt.effects.python.reading import inspect
from lockstep_smt.load.stubs.stand_ins import given_to, is_stub

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_MOST_OBJECTS = 5_000
# What these refer to is the whole process's, and not the object's own.
_ENDS = (type, runtime.ModuleType, runtime.FrameType, logging.Logger)


def _held(vm: Machine, root: Any) -> Iterator[Any]:
    """Functions, and objects of the project's classes. A wrapper's own function is not among them."""
    wrapped = (
        [root.__wrapped__, signatures.unwrap(root)]
        if signatures.isfunction(root) and hasattr(root, "__wrapped__")
        else []
    )
    seen, pending = {id(each) for each in (root, *wrapped)}, [root]
    for thing in pending:
        function = thing.__func__ if type(thing) is runtime.MethodType else thing
        is_function = type(function) is runtime.FunctionType
        if thing is not root and (vm.table.is_users(function) if is_function else vm.table.has_own_code(type(thing))):
            yield thing
        elif not (issubclass(type(thing), _ENDS) or is_stub(thing) or len(seen) > _MOST_OBJECTS):
            parts = [thing.__closure__, vars(thing)] if thing is function and is_function else gc.get_referents(thing)
            fresh = {id(part): part for part in parts if id(part) not in seen and gc.is_tracked(part)}
            seen.update(fresh)
            pending += fresh.values()


def held_by(vm: Machine, obj: Obj) -> list[Value]:
    is_function = obj.cls is runtime.FunctionType
    if obj.kind != "live" or vm.table.is_data(obj.real) or (is_function and not hasattr(obj.real, "__wrapped__")):
        return []
    held = vm.table.once("held code", obj.real, lambda: list(_held(vm, obj.real)))
    return [value for value in map(vm.world.adopt, held) if value.refs]


def given_at_loading(vm: Machine, obj: Obj) -> list[Value]:
    """What an object of a missing package was given, or the one that it is a part of."""
    things = given_to(ancestry(obj)[0].real) if obj.kind == "named" else ()
    return [value for value in map(vm.world.adopt, things) if value.refs]


def run_held_code(vm: Machine, holder: Value, given: Value) -> int:
    """The library may call any of it, on what it was `given` or on data of its own. Says what that depends on."""

    deps = 0
    for obj, held in ((ref.obj, held) for ref in holder.refs for held in held_by(vm, ref.obj)):
        reason = f"`{obj.name or obj.cls.__name__}` holds code of the project's, which its library may call"
        if held.refs[0].obj.cls not in (runtime.FunctionType, runtime.MethodType):
            deps |= vm.fallback(reason, [held]).deps
            continue
        with doubting(vm, reason):
            args = Args(more=vm.join(given, vm.answer(deps=given.deps, path="<pure>")))
            result = vm.sometimes(lambda: tasks.awaited(vm, vm.call(held, args)))  # noqa: B023
            deps |= inspect(vm, result).deps
    return deps
