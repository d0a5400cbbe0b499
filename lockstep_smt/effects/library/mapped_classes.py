"""The project's classes whose base is a `local` library's, such as SQLAlchemy's tables, and their code."""

from __future__ import annotations

import ast
import types as runtime
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.values import Value
from lockstep_smt.effects.python.code import code_of, own_members
from lockstep_smt.load.stubs.stand_ins import given_to, stub_behind

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine


def mapped_class(vm: Machine, obj: Obj) -> type | None:
    """A class of the project's whose base is the library's, as a table's is, if this is one or an instance of one."""
    cls = obj.real if obj.kind == "live" and isinstance(obj.real, type) else obj.cls
    row = vm.table.row_of_class(cls) if isinstance(cls, type) and stub_behind(cls) else None
    return cls if row is not None and row.kind == "local" else None


def is_mapped(vm: Machine, method: runtime.FunctionType) -> bool:
    cls = method.__globals__.get(method.__qualname__.partition(".")[0])
    return not isinstance(cls, type) or mapped_class(vm, vm.world.adopt(cls).refs[0].obj) is not None


def functions_of(vm: Machine, cls: object) -> list[runtime.FunctionType]:
    inner = (getattr(held, "fget", None) or getattr(held, "__func__", held) for _, held in own_members(vm, cls))
    written = (each for each in inner if type(each) is runtime.FunctionType and vm.table.wraps_users(each))
    return [each for each in written if not each.__code__.co_filename.startswith("<")]


def _family(vm: Machine, cls: type) -> list[type]:
    """The tables with the same base, any of which a relationship may lead to."""
    found: list[type] = [[base for base in cls.__mro__ if vm.table.is_users(base)][-1]]
    for each in found:
        found += [sub for sub in list[type](type.__subclasses__(each)) if sub not in found]
    return found


def _hooks(vm: Machine, cls: type) -> list[Value]:
    """Its validators, properties and special methods, and what its columns were given."""
    own = functions_of(vm, cls)
    run = [function for function in own if _runs_unasked(code_of(vm, function).node)]
    return [
        vm.world.adopt(each) for each in (*run, *(thing for held in vars(cls).values() for thing in given_to(held)))
    ]


def _runs_unasked(method: ast.AST) -> bool:
    """A `__repr__` that only looks at its own row is left out, as every call would read it again."""
    name = getattr(method, "name", "")
    body = (node for statement in getattr(method, "body", ()) for node in ast.walk(statement)) if name else ()
    if name in ("__repr__", "__str__"):
        return any(isinstance(node, ast.Call) or getattr(node, "id", "self") != "self" for node in body)
    return (name.startswith("__") and name != "__init__") or bool(getattr(method, "decorator_list", None))


def hooks_of(vm: Machine, cls: type) -> list[Value]:
    return [hook for table in _family(vm, cls) for hook in _hooks(vm, table) if hook.refs]
