"""Attributes and methods, found as Python finds them."""

from __future__ import annotations

import ast
import functools
import types as runtime
from collections.abc import Callable, Hashable
from enum import Enum
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.values import (
    ABSENT,
    MISSING,
    NOTHING,
    Atom,
    Const,
    Ref,
    Value,
    class_of_scalar,
    constant,
    reference,
)
from lockstep_smt.effects.python import changes, classes, state_uses, variables
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.code import member, user_method
from lockstep_smt.effects.python.conditions import is_container, or_else
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import inspect, read
from lockstep_smt.load.stubs.stand_ins import stub_behind

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_ROUTINES = (
    runtime.FunctionType,
    runtime.MethodDescriptorType,
    runtime.WrapperDescriptorType,
    runtime.BuiltinFunctionType,
    runtime.ClassMethodDescriptorType,
)
_OF_FRAMES = ("shape", "columns", "index", "size", "dtypes", "empty", "loc", "iloc", "at", "iat", "T")
_SLOTS = ("member_descriptor", "_tuplegetter")


class Bound:
    """The class of a method that is bound by name."""


def bound(vm: Machine, receiver: Value, name: str) -> Value:
    return vm.new(Bound, Cell({"self": receiver, "name": constant(name)}))


def is_namespace(obj: Obj) -> bool:
    return obj.kind == "live" and isinstance(obj.real, runtime.ModuleType | type | runtime.FunctionType)


def group_of(atom: Atom) -> Hashable:
    """Options that the same code serves."""
    if type(atom) is not Ref:
        return atom if type(atom) is Const and (atom is ABSENT or isinstance(atom.value, Enum)) else atom.cls
    obj = atom.obj
    if obj.kind == "wild":
        return "wild"
    if is_namespace(obj) or obj.kind == "named":
        return "object", obj
    return (
        id(obj.cls),
        obj.kind == "given" and (obj.cls is None or not is_container(obj)) and obj.path + " ",
        obj.kind == "made" and id(obj.real),
    )


def class_variable(vm: Machine, cls: type, name: str) -> Value:
    found = (vars(cls)[name],) if name in vars(cls) else ()
    return reference(vm.world.variable(cls, name, found, f"{cls.__name__}.{name}"))


def _in_class(vm: Machine, cls: type, name: str) -> Value:
    """A class attribute that is plain data. A task may have set it on any class on the way to its own."""
    found = []
    for base in cls.__mro__:
        if vm.table.is_users(base):
            found.append(value := lookup(vm, class_variable(vm, base, name), variables.KEY))
            if not value.may_be_absent:
                return vm.join(*(each.present for each in found))
        elif name in vars(base):
            return vm.join(
                *(each.present for each in found), vm.world.adopt(vars(base)[name], f"{base.__name__}.{name}")
            )
    return vm.join(*found, MISSING)


def _method(vm: Machine, function: Value, receiver: Value) -> Value:
    return vm.new(runtime.MethodType, Cell({"__func__": function, "__self__": receiver}))


def _metaclass_gives(vm: Machine, cls: type, name: str) -> bool:
    hooked = hasattr(type(cls), "__getattr__") and not _in_class(vm, cls, name).present.options
    return hooked or member(type(cls), name) is not None


def _of_namespace(vm: Machine, owner: Value, real: Any, name: str) -> Value:
    if isinstance(real, runtime.ModuleType):
        if name not in vars(real) and not vm.table.is_users(real):
            getattr(real, name, None)  # A lazy module imports it now.
            if name not in vars(real) and hasattr(real, name):
                return vm.world.adopt(getattr(real, name), name)
        value = lookup(vm, variables.global_cell(vm, vars(real), name), variables.KEY)
        hook = vars(real).get("__getattr__") if vm.table.is_users(real) else None
        return or_else(vm, value, lambda: vm.call(vm.world.adopt(hook), given(constant(name)))) if hook else value
    if name in ("__name__", "__qualname__", "__doc__", "__module__", "__annotations__", "__members__"):
        return vm.world.adopt(getattr(real, name, None), name)
    if not isinstance(real, type):
        return lookup(vm, class_variable(vm, real, name), variables.KEY)
    if issubclass(real, Enum) and name in real.__members__:
        return constant(real[name])
    if (found := member(real, name)) is None:
        value = _in_class(vm, real, name)
        if (stub := stub_behind(real)) is not None and not name.startswith("_"):
            return or_else(vm, value, lambda: vm.world.adopt(getattr(stub, name)))
        return or_else(vm, value, lambda: bound(vm, owner, name)) if _metaclass_gives(vm, real, name) else value
    base, held = found
    if not vm.table.is_followed(base) and isinstance(held, (classmethod, *_ROUTINES)):
        return bound(vm, owner, name)
    if isinstance(held, classmethod | staticmethod):
        function = vm.world.adopt(held.__func__)
        return _method(vm, function, owner) if isinstance(held, classmethod) else function
    if not vm.table.is_followed(base) and hasattr(type(held), "__get__"):
        return vm.world.adopt(getattr(real, name), f"{real.__name__}.{name}")
    return _in_class(vm, real, name)


def _of_instance(vm: Machine, owner: Value, cls: Any, name: str) -> Value:
    from lockstep_smt.effects.library import operands

    if name == "__class__":
        return vm.world.adopt(cls)
    if name == "__dict__":
        return owner
    if user_method(vm, cls, "__getattribute__"):
        raise NotUnderstood(f"`{cls.__name__}` defines `__getattribute__`")
    base, held = member(cls, name) or (None, None)
    followed = base is not None and vm.table.is_followed(base)
    if isinstance(held, property) or type(held).__name__ == "PydanticDescriptorProxy":
        getter = getattr(getattr(held, "wrapped", held), "fget", None)
        if followed and getter is not None:
            return vm.call(vm.world.adopt(getter), given(owner))
        return operands.library_attribute(vm, owner, name)
    own = (
        lookup(vm, owner, constant(name)) if owner.refs and not (cls in (dict, list, set, tuple) and base) else MISSING
    )
    declared = any(ref.obj.kind == "given" for ref in owner.refs) and isinstance(held, _ROUTINES)
    own = (
        MISSING
        if declared or ((is_container(owner.refs[0].obj) if owner.refs else False) and isinstance(held, _ROUTINES))
        else own
    )

    def otherwise() -> Value:
        if base is None or type(held).__name__ in _SLOTS:
            value = _in_class(vm, cls, name) if base is None else MISSING
            if user_method(vm, cls, "__getattr__"):
                return or_else(vm, value, lambda: vm.call_method(owner, "__getattr__", given(constant(name))))
            return (
                value
                if vm.table.is_record(cls) or is_container(owner.refs[0].obj)
                else or_else(vm, value, lambda: operands.library_attribute(vm, owner, name))
            )
        if not hasattr(type(held), "__get__") or isinstance(held, type):
            return _in_class(vm, cls, name)
        if isinstance(held, functools.cached_property) and followed:
            changes.store(vm, owner, constant(name), value := vm.call(vm.world.adopt(held.func), given(owner)))
            return value
        if callable(held) or isinstance(held, classmethod):
            return bound(vm, owner, name)
        if followed and user_method(vm, type(held), "__get__"):
            return vm.call_method(vm.world.adopt(held), "__get__", given(owner, vm.world.adopt(cls)))
        return operands.library_attribute(vm, owner, name)

    return or_else(vm, own, otherwise)


def _classes_of(vm: Machine, obj: Obj) -> list[type]:
    """Data of a declared class may be of any class that the project derives from it."""
    found = [obj.cls]
    for cls in found if obj.kind == "given" and vm.table.is_users(obj.cls) else ():
        found += [sub for sub in type.__subclasses__(cls) if sub not in found]
    return found


def _for_each_class(vm: Machine, owner: Value, name: str, apply: Callable[[Any], Value]) -> Value:
    cls = owner.refs[0].obj.cls if owner.refs else class_of_scalar(owner.atoms[0])
    classes = _classes_of(vm, owner.refs[0].obj) if owner.refs else [cls]
    distinct = list({id((member(each, name) or (None,))[0]): each for each in classes[::-1]}.values())
    if len(distinct) == 1:
        return apply(cls)
    return vm.fork([(1, functools.partial(apply, each)) for each in distinct], 0)


def _of_untyped(vm: Machine, owner: Value, name: str) -> Value:
    """An attribute of a library's data, such as a frame's `columns`, may be computed from all of it."""
    from lockstep_smt.effects.library import local

    owner = owner.on(local.looked_into(vm, owner))
    is_computed = name in _OF_FRAMES or any(ref.obj.path == "<pure>" for ref in owner.refs)
    return lookup(vm, owner, constant(name)).on(inspect(vm, owner, mode="kept").deps if is_computed else 0)


def attribute(vm: Machine, owner: Value, name: str) -> Value:
    from lockstep_smt.effects.library import operands, scalars

    def one(part: Value) -> Value:
        atom = part.atoms[0]
        if atom == NOTHING:
            return MISSING
        if type(atom) is Const and isinstance(atom.value, Enum):
            if name in ("value", "name", "_value_") or name in vars(atom.value):
                return vm.world.adopt(getattr(atom.value, name))
            return _of_instance(vm, part, atom.cls, name) if member(atom.cls, name) else MISSING
        if type(atom) is not Ref:
            return scalars.scalar_attribute(vm, part, name)
        obj = atom.obj
        if is_namespace(obj):
            return _of_namespace(vm, part, obj.real, name)
        if obj.kind == "made" and obj.cls is runtime.FunctionType and name in ("__name__", "__qualname__"):
            return or_else(vm, lookup(vm, part, constant(name)), lambda: constant(obj.real.name))
        if obj.kind in ("named", "wild"):
            return operands.library_attribute(vm, part, name)
        if obj.cls is None:
            return part if name == "__dict__" else _of_untyped(vm, part, name)
        return _for_each_class(vm, part, name, lambda cls: _of_instance(vm, part, cls, name))

    return vm.each(owner, group_of, one)


def required(vm: Machine, owner: Value, name: str) -> Value:
    value = attribute(vm, owner, name)
    if owner.refs and owner.refs[0].obj.cls is not dict:
        state_uses.got(vm, owner, name, value, required=False)
    if value.may_be_absent:
        reads = 0
        for ref in owner.refs:
            reads |= read(vm, ref, name, "has")
        vm.may_fail(owner.deps | reads)
    if not value.present.options and owner.refs:
        # A state has its schema's fields.
        vm.explained = all(ref.obj.site in vm.states and vm.table.is_users(ref.obj.cls) for ref in owner.refs)
    return vm.surely(value)


def place_of(vm: Machine, owner: Value, name: str) -> tuple[Value, Value] | None:
    """The object and the key under which the attribute is kept, if setting it runs no code."""
    if not owner.refs or len(owner.refs) < len(owner.options):
        return None
    if len(owner.refs) == 1 and is_namespace(obj := owner.refs[0].obj):
        is_module = isinstance(obj.real, runtime.ModuleType)
        return (
            variables.global_cell(vm, vars(obj.real), name) if is_module else class_variable(vm, obj.real, name)
        ).on(owner.deps), variables.KEY
    for obj in (ref.obj for ref in owner.refs):
        held = (member(obj.cls, name) or (None, None))[1]
        described = hasattr(type(held), "__set__") and type(held).__name__ not in _SLOTS
        validated = (
            getattr(obj.cls, "model_config", {}).get("validate_assignment") if loaded.is_model(obj.cls) else False
        )
        if (
            is_namespace(obj)
            or obj.kind in ("named", "wild")
            or described
            or validated
            or user_method(vm, obj.cls, "__setattr__")
        ):
            return None
    return owner, constant(name)


def assign(vm: Machine, owner: Value, name: str, value: Value | None) -> None:
    """With no value, the attribute is deleted."""

    def one(part: Value) -> None:
        if not part.refs:
            vm.fail()
        elif (place := place_of(vm, part, name)) is not None and not (
            value is None and user_method(vm, part.refs[0].obj.cls, "__delattr__")
        ):
            if value is None:
                changes.remove(vm, *place)
                return
            if is_namespace(part.refs[0].obj) and isinstance(
                (member(part.refs[0].obj.real, name) or (0, 0))[1], (classmethod, staticmethod, property, *_ROUTINES)
            ):
                vm.note("unknown", f"it replaces the method `{name}` as it runs")
            changes.store(vm, *place, value)
            classes.mark_set(vm, part, name)
        elif (
            isinstance(held := (member(part.refs[0].obj.cls, name) or (None, None))[1], property)
            and held.fset
            and value is not None
        ):
            vm.call(vm.world.adopt(held.fset), given(part, value))
        elif (
            value is not None
            and loaded.is_model(cls := part.refs[0].obj.cls)
            and not user_method(vm, cls, "__setattr__")
        ):
            classes.assign_validated(vm, part, name, value)
        elif held is not None and user_method(vm, type(held), "__set__") and value is not None:
            vm.call_method(vm.world.adopt(held), "__set__", given(part, value))
        else:
            vm.call_method(
                part,
                "__delattr__" if value is None else "__setattr__",
                given(constant(name), *([value] if value else [])),
            )

    vm.each(owner, group_of, one)


def super_of(vm: Machine, arguments: list[Value]) -> tuple[Value, type]:
    code = vm.frame.code
    assert code is not None
    if not arguments:
        if isinstance(code.node, ast.GeneratorExp):
            raise NotUnderstood("`super()` in a generator expression is not understood")
        parameters = [*code.node.args.posonlyargs, *code.node.args.args]
        arguments = [variables.load(vm, "__class__"), variables.load(vm, parameters[0].arg)]
    if (
        len(arguments) != 2
        or type(arguments[0].only) is not Ref
        or not isinstance(cls := arguments[0].only.obj.real, type)
    ):
        raise NotUnderstood("this use of `super` is not understood")
    return arguments[1], cls


def _call_member(vm: Machine, receiver: Value, cls: Any, name: str, args: Args, after: type | None) -> Value:
    from lockstep_smt.effects.library import dispatch

    base, held = member(cls, name, after) or (None, None)
    held = vm.host.method_behind(held)
    function = getattr(held, "wrapped", held) if type(held).__name__ == "PydanticDescriptorProxy" else held
    shadowed = (
        receiver.refs
        and after is None
        and not is_container(receiver.refs[0].obj)
        and not name.startswith("__")
        and (
            any(name in vm.open(ref.obj)[1].fields for ref in receiver.refs)
            or (base is None and vm.table.is_record(cls) and not hasattr(dict, name))
        )
    )
    if (
        shadowed
        or isinstance(function, property | functools.cached_property)
        or (base is None and user_method(vm, cls, "__getattr__"))
    ):
        return (
            vm.call(required(vm, receiver, name), args)
            if base is None or not isinstance(held, _ROUTINES)
            else _with_own(vm, receiver, cls, name, args)
        )
    if base is None or not vm.table.is_followed(base):
        return dispatch.method(vm, receiver, cls, base, name, args)
    if isinstance(function, staticmethod):
        return vm.call(vm.world.adopt(function.__func__), args)
    if isinstance(function, classmethod):
        return vm.call(vm.world.adopt(function.__func__), args.after(vm.world.adopt(cls)))
    if type(function) is runtime.FunctionType and classes.is_generated(function):
        return classes.generated_method(vm, receiver, base, name, args)
    if not hasattr(type(function), "__get__") or isinstance(function, type):
        return vm.call(_in_class(vm, cls, name).present, args)
    return vm.call(vm.world.adopt(function), args.after(receiver))


def _with_own(vm: Machine, receiver: Value, cls: Any, name: str, args: Args) -> Value:
    """An attribute of the object's own hides its class's method."""
    own = lookup(vm, receiver, constant(name))
    found = member(cls, name)
    assert found is not None
    function = vm.world.adopt(found[1])
    return vm.call(or_else(vm, own, lambda: _method(vm, function, receiver)), args)


def call_method(vm: Machine, receiver: Value, name: str, args: Args, after: type | None = None) -> Value:
    """With `after`, the method is that of the next class, as for `super()`."""
    from lockstep_smt.effects.library import dispatch, scalars, untyped

    def one(part: Value) -> Value:
        atom = part.atoms[0]
        if atom == NOTHING:
            return vm.fail()
        if type(atom) is not Ref:
            own = member(atom.cls, name)
            if own is not None and vm.table.is_followed(own[0]):
                return _call_member(vm, part, atom.cls, name, args, after)
            return scalars.scalar_method(vm, part, name, args)
        obj = atom.obj
        if is_namespace(obj) and isinstance(obj.real, type):
            base, held = member(obj.real, name, after) or (None, None)
            if (base is None and _metaclass_gives(vm, obj.real, name)) or (
                base is not None
                and not vm.table.is_followed(base)
                and (callable(held) or isinstance(held, classmethod))
            ):
                return dispatch.class_method(vm, part, obj.real, base, name, args)
            if after is not None and base is not None:
                return vm.call(
                    vm.world.adopt(getattr(held, "__func__", held)),
                    args.after(part) if isinstance(held, classmethod) else args,
                )
        if is_namespace(obj):
            return vm.call(required(vm, part, name), args)
        if obj.cls is None:
            return untyped.untyped_method(vm, part, name, args)
        return _for_each_class(vm, part, name, lambda cls: _call_member(vm, part, cls, name, args, after))

    return vm.each(receiver, group_of, one)
