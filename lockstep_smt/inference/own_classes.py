"""Methods, properties and operators that the project's own classes define for values in the state."""

from __future__ import annotations

import inspect
from collections.abc import Sequence
from types import FunctionType
from typing import TYPE_CHECKING, Any

from lockstep_smt.inference import operations, outside
from lockstep_smt.inference.unknowns import Lost, Unknown, without_none
from lockstep_smt.model import types
from lockstep_smt.symbolic import classes
from lockstep_smt.symbolic.callables import Keywords
from lockstep_smt.symbolic.values import Const, Value

if TYPE_CHECKING:
    from lockstep_smt.inference.machine import NodeMachine


def _with_subclasses(cls: type) -> list[type]:
    children: list[type] = type.__subclasses__(cls)
    return [cls, *(each for child in children for each in _with_subclasses(child))]


def members(vm: NodeMachine, data: Value, name: str) -> list[Any]:
    """What each class that the value may have defines under that name, with None for any that defines nothing."""
    found = []
    for kind in types.members_of(without_none(data.type)) if isinstance(data, Unknown) else ():
        cls = getattr(kind, "cls", None) or getattr(kind, "hint", None)
        own = isinstance(cls, type) and isinstance(kind, types.Record | types.Foreign) and outside.is_own(vm, cls)
        for each in _with_subclasses(cls) if own and cls else [None]:
            member = each and classes.own_method(each, name)
            found.append(member if not isinstance(member, FunctionType) or outside.is_own(vm, member) else None)
    return found if any(member is not None for member in found) else []


def call(vm: NodeMachine, receiver: Value, name: str, arguments: Sequence[Value], keywords: Keywords) -> Value | None:
    """None on the paths where the value's class has no such method of its own."""
    found = {id(member): member for member in members(vm, vm.peek(receiver), name)}
    if not found:
        return None
    member = getattr(vm.pick(operations.one_among(vm, [Const(each) for each in found.values()])), "value", None)
    if isinstance(member, FunctionType):
        return vm.call(Const(member), [receiver, *arguments], keywords)
    if isinstance(member, staticmethod | classmethod):
        first = [Unknown()] if isinstance(member, classmethod) else []
        return vm.call(Const(member.__func__), [*first, *arguments], keywords)
    if callable(member):
        given = [receiver, *arguments, *keywords.values()]
        return outside.unfollowed(vm, given, Lost(f"the method `{name}` has no source to read", vm.location))
    return None


def computed(vm: NodeMachine, owner: Value, name: str) -> Value | None:
    """The value of a property."""
    getters = [getattr(each, "fget", None) or getattr(each, "func", None) for each in members(vm, vm.peek(owner), name)]
    if not (found := {id(getter): getter for getter in getters if inspect.isfunction(getter)}):
        return None
    return vm.call(operations.one_among(vm, [Const(getter) for getter in found.values()]), [owner])
