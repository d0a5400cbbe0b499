"""Attributes, items and slices."""

from __future__ import annotations

import inspect
import logging
import types
from collections import Counter, OrderedDict
from collections.abc import Sequence
from enum import Enum
from typing import TYPE_CHECKING, Any

from lockstep_smt.algebra.executor import classes, dicts, lists, methods, records, scalars, showing
from lockstep_smt.algebra.executor.callables import DictView, Method, Partial, Primitive, apply_model
from lockstep_smt.algebra.executor.heap import OUTLIVES_CALL
from lockstep_smt.algebra.executor.signals import Impure, Raised, Unsupported
from lockstep_smt.algebra.executor.values import Const, Items, Map, Obj, Opaque, Seq, Sym, Table, Value, is_set
from lockstep_smt.notation.classes import is_model, own_method

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.machine import Machine

ANY_VALUE = "an operation on a value that may be of any type"


def attribute(vm: Machine, owner: Value, name: str) -> Value:
    data = vm.peek(owner)
    if isinstance(data, Const) and (isinstance(data.value, Enum) or not scalars.class_of(data)):
        return _of_real(vm, data.value, name)
    if isinstance(data, DictView):
        return Method(owner, name)
    if not isinstance(data, Const | Sym | Items | Seq | Table | Map | Obj):
        raise Unsupported(ANY_VALUE if isinstance(data, Opaque) else f"the attribute `{name}`")
    cls = type(data.value) if isinstance(data, Const) else data.cls
    if isinstance(data, Obj):
        classes.require_default(cls, "__getattribute__", "__getattr__")
        if (found := data.get(name)) is not None:
            vm.look(owner)
            return found
    if isinstance(data, Items) and name in getattr(cls, "_fields", ()):
        return data.items[cls._fields.index(name)]  # type: ignore[attr-defined]
    if name in ("__class__", "_fields", "model_fields"):
        return Const(cls) if name == "__class__" else _of_real(vm, cls, name)
    if isinstance(data, Obj) and name == "__dict__":
        return methods.fields_as_dict(vm, owner, read_only=True)
    if (own := own_method(cls, name)) is not None:
        return _bound(vm, own, owner, cls)
    if not hasattr(cls, name):
        is_open = getattr(cls, "model_config", {}).get("extra") == "allow"
        if isinstance(data, Obj) and (is_open or own_method(cls, "__post_init__")):
            raise Unsupported(f"the attribute `{name}`, which is not a field")
        raise Raised(AttributeError)
    if not callable(getattr(cls, name)):
        raise Unsupported(f"the attribute `{name}`")
    return Method(owner, name)


def _bound(vm: Machine, member: Any, instance: Value | None, cls: type) -> Value:
    """What a class attribute gives when it is read through an instance, or through the class."""
    if isinstance(member, staticmethod):
        return Const(member.__func__)
    if isinstance(member, classmethod):
        return Partial(Const(member.__func__), [Const(cls)])
    if isinstance(member, types.FunctionType):
        return Const(member) if instance is None else Partial(Const(member), [instance])
    if isinstance(member, property) and instance is not None:
        return vm.call(Const(member.fget), [instance])
    if isinstance(member, types.MethodDescriptorType | types.WrapperDescriptorType) and instance is None:
        return Const(member)
    if hasattr(type(member), "__get__"):
        raise Unsupported(f"an attribute of `{cls.__name__}` that is computed")
    return vm.adopt(member)


def _of_real(vm: Machine, real: Any, name: str) -> Value:
    if isinstance(real, types.ModuleType):
        if name not in vars(real):
            raise Unsupported(f"`{real.__name__}.{name}`")
        return vm.adopt(vars(real)[name])
    if type(real) in (logging.Logger, logging.RootLogger) and showing.model_of(getattr(real, name, None)):
        return Const(getattr(real, name))
    if isinstance(real, Enum) and name in ("value", "name") and own_method(type(real), name) is None:
        return vm.adopt(getattr(real, name))
    if isinstance(real, type | types.FunctionType) and name in ("__name__", "__qualname__", "__doc__", "_fields"):
        return vm.adopt(getattr(real, name))
    if isinstance(real, type) and (special := _of_class(vm, real, name)) is not None:
        return special
    missing = object()
    member = inspect.getattr_static(real, name, missing)
    classes.require_default(type(real), "__getattribute__", *(["__getattr__"] if member is missing else []))
    if member is missing:
        raise Raised(AttributeError)
    if isinstance(real, type):
        return _bound(vm, member, None, real)
    if isinstance(member, types.MemberDescriptorType):
        return vm.adopt(getattr(real, name))
    if name in getattr(real, "__dict__", ()) and not isinstance(member, property):
        return vm.adopt(member)
    if isinstance(member, types.MethodDescriptorType):
        return Method(Const(real), name) if isinstance(real, str) else Const(getattr(real, name))
    return _bound(vm, member, Const(real), type(real))


def _of_class(vm: Machine, real: Any, name: str) -> Value | None:
    if name == "model_fields" and is_model(real):
        return vm.adopt(dict.fromkeys(getattr(real, name), NotImplemented))
    if name == "model_validate" and is_model(real) and own_method(real, name) is None:
        return Primitive(lambda given, named: apply_model(records.model_validate, name, [vm, real, *given], named))
    if issubclass(real, Enum) and name in real.__members__:
        return Const(real[name])
    if (real in (dict, OrderedDict) and name == "fromkeys") or (real.__name__, name) == ("chain", "from_iterable"):
        return Method(Const(real), name)
    return None


def set_attribute(vm: Machine, owner: Value, name: str, value: Value) -> None:
    data = vm.look(owner)
    if isinstance(data, Const):
        raise Impure(OUTLIVES_CALL)
    if not isinstance(data, Obj) or data.get(name) is None:
        raise Unsupported(f"setting the attribute `{name}`")
    classes.require_default(data.cls, "__setattr__")
    if is_model(data.cls):
        model: Any = data.cls
        if (
            model.model_config.get("frozen")
            or model.model_config.get("validate_assignment")
            or model.model_fields[name].frozen
        ):
            raise Unsupported(f"assigning to a field of `{model.__name__}`, which checks assignments")
    vm.change(owner, Obj(data.cls, tuple((key, value if key == name else item) for key, item in data.fields)))


def item(vm: Machine, container: Value, key: Value) -> Value:
    data = vm.peek(container)
    if isinstance(data, Table | Map) and not is_set(data):
        if vm.branch(dicts.has(vm, container, key)):
            return dicts.value_at(vm, container, key)
        if data.cls is Counter:
            return Const(0)
        if data.default is None or data.default == Const(None):
            raise Raised(KeyError)
        dicts.put(vm, container, key, vm.call(data.default, []))
        return dicts.value_at(vm, container, key)
    if isinstance(data, Items | Seq):
        classes.require_default(data.cls, "__getitem__")
        return lists.item(vm, container, key)
    index = vm.look(key)
    if isinstance(data, Const) and isinstance(index, Const) and isinstance(data.value, str | type):
        is_enum = isinstance(data.value, type) and issubclass(data.value, Enum)
        if is_enum or type(data.value) is str or data.value in (list, dict, set, tuple):
            return methods.run_for_real(vm, lambda owner, at: owner[at], [data, index])
    if data == Const(None):
        raise Raised(TypeError)
    raise Unsupported(ANY_VALUE if isinstance(data, Opaque) else "indexing this kind of value")


def sliced(vm: Machine, container: Value, bounds: Sequence[Value]) -> Value:
    data, bounds = vm.look(container), [vm.look(bound) for bound in bounds]
    if isinstance(data, Items | Seq):
        classes.require_default(data.cls, "__getitem__")
        return lists.sliced(vm, data, bounds)
    if scalars.class_of(data) is not str:
        raise Unsupported(ANY_VALUE if isinstance(data, Opaque) else "slicing this kind of value")
    if all(isinstance(part, Const) for part in (data, *bounds)):
        return methods.run_for_real(vm, lambda text, *parts: text[slice(*parts)], [data, *bounds])
    given = [bound for bound in bounds[:2] if bound != Const(None)]
    if bounds[2] != Const(None) or any(scalars.class_of(bound) is not int for bound in given):
        raise Unsupported("this slice of a string")
    name = "slice_" + "".join("n" if bound == Const(None) else "i" for bound in bounds[:2])
    return scalars.uninterpreted(name, [data, *given], str, vm.text)


def set_item(vm: Machine, container: Value, key: Value, value: Value) -> None:
    data = vm.peek(container)
    if isinstance(data, Table | Map) and not is_set(data):
        dicts.put(vm, container, key, value)
    elif isinstance(data, Items | Seq):
        lists.set_item(vm, container, key, value)
    else:
        raise Unsupported(ANY_VALUE if isinstance(data, Opaque) else "assigning to an item of this kind of value")


def delete_item(vm: Machine, container: Value, key: Value) -> None:
    data = vm.peek(container)
    if isinstance(data, Items):
        lists.pop(vm, container, key)
    elif not isinstance(data, Table | Map) or is_set(data):
        raise Unsupported("deleting an item of this kind of value")
    elif vm.branch(dicts.has(vm, container, key)):
        dicts.remove(vm, container, key)
    elif data.cls is not Counter:
        raise Raised(KeyError)
