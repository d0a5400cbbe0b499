"""Truth, operators, comparisons and conversion to text."""

from __future__ import annotations

import dataclasses
import operator
from collections import Counter
from enum import Flag
from typing import TYPE_CHECKING

from lockstep_smt.algebra.executor import classes, dicts, keys, lists, methods, scalars, sequences, showing
from lockstep_smt.algebra.executor.access import ANY_VALUE
from lockstep_smt.algebra.executor.callables import DictView, Iterator
from lockstep_smt.algebra.executor.signals import Raised, Unsupported
from lockstep_smt.algebra.executor.values import (
    NONE,
    Alt,
    Const,
    Items,
    Map,
    Obj,
    Opaque,
    Ref,
    Seq,
    Sym,
    Table,
    Value,
    boolean,
    is_set,
)
from lockstep_smt.notation.classes import own_method
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.machine import Machine

_MIRRORED = {"lt": "gt", "le": "ge", "gt": "lt", "ge": "le"}
_LARGEST_POWER = 10_000


def _own(data: Value, name: str) -> Value | None:
    """A special method that the user defined on the value's class."""
    cls: type = type(data.value) if isinstance(data, Const) else getattr(data, "cls", object)
    method = own_method(cls, name)
    return None if method is None else Const(method)


def _dispatch(vm: Machine, name: str, reflected: str, left: Value, right: Value) -> Value | None:
    """The result of a user-defined operator, if either operand has one."""
    for special, first, second in ((name, left, right), (reflected, right, left)):
        if method := _own(vm.peek(first), f"__{special}__"):
            if first is not left and isinstance(vm.peek(left), Obj):
                raise Unsupported(f"the reflected operator `__{special}__`")
            result = vm.pick(vm.call(method, [first, second]))
            if result == Const(NotImplemented):
                raise Unsupported(f"`__{special}__` returning NotImplemented")
            return result
    return None


def truth(vm: Machine, value: Value) -> Term:
    data = value
    if isinstance(value, Ref):
        data = value.data if isinstance(value.data, Alt) else vm.look(value)
        vm.touch(value)
    match data:
        case Alt(options):
            return t.any_of(guard & vm.truth(option) for guard, option in options if vm.evident(guard) is not False)
        case Const() | Obj() | Items() if _own(data, "__bool__") or _own(data, "__len__"):
            raise Unsupported("the truth of an object with its own `__bool__` or `__len__`")
        case Const(raw):
            return t.boolean(bool(raw))
        case Sym():
            return scalars.truth(data)
        case Items(items):
            return t.boolean(bool(items))
        case Seq():
            return sequences.nonempty(data)
        case Table() | Map():
            return dicts.nonempty(data)
        case DictView(target):
            return vm.truth(target)
        case Iterator():
            raise Unsupported("the truth of a range or iterator")
        case Opaque(identity):
            return ~_is_none(data) & scalars.operation("truthy", ("Int",), "Bool")(identity)
    return t.TRUE


def _is_none(value: Opaque) -> Term:
    return t.equal(value.eq_class, keys.NONE_CLASS)


def binary(vm: Machine, name: str, left: Value, right: Value, in_place: bool) -> Value:
    one, other = vm.peek(left), vm.look(right)
    if in_place and name == "add" and isinstance(one, Items | Seq) and one.cls is list:
        lists.extend(vm, left, right)
        return left
    one = vm.look(left)
    if in_place and _own(one, f"__i{name}__"):
        name = f"i{name}"
    if (result := _dispatch(vm, name, f"r{name}", left, right)) is not None:
        return result
    if isinstance(one, Const) and isinstance(other, Const):
        explodes = name in ("pow", "lshift") or (name == "mul" and not scalars.is_number(one))
        if explodes and type(other.value) is int and other.value > _LARGEST_POWER:
            raise Unsupported("a very large result")
        return methods.run_for_real(vm, getattr(operator, f"__{name}__"), [one, other])
    if scalars.is_number(one) and scalars.is_number(other):
        if name in ("truediv", "floordiv", "mod") and not vm.holds(other):
            raise Raised(ZeroDivisionError)
        if name in ("pow", "lshift", "rshift") and vm.holds(vm.compare("lt", other, Const(0))):
            raise Unsupported(f"the operator `{name}` with a negative exponent")
        return scalars.arithmetic(name, one, other, vm.rounding)
    if name == "add" and scalars.class_of(one) is scalars.class_of(other) is str:
        return scalars.text_operation("concat", one, other)
    return _on_containers(vm, name, left, right, in_place)


def _on_containers(vm: Machine, name: str, left: Value, right: Value, in_place: bool) -> Value:
    one, other = vm.peek(left), vm.peek(right)
    if name == "add" and isinstance(one, Items | Seq) and isinstance(other, Items | Seq):
        if (one.cls is list) != (other.cls is list):
            raise Raised(TypeError)
        return lists.as_object(vm, lists.joined(vm, one, other), list if one.cls is list else tuple)
    if name == "mul" and in_place and getattr(one, "cls", None) is list:
        raise Unsupported("`*=` on a list")
    if name == "mul" and isinstance(one, Items) and isinstance(other, Const) and other.value in range(100):
        return lists.as_object(vm, Items(one.items * other.value), list if one.cls is list else tuple)
    if name == "mul" and isinstance(one, Items) and len(one.items) == 1 and scalars.class_of(other) is int:
        [item], length = one.items, scalars.nonnegative(scalars.lift(other, "Int"))
        if isinstance(item, Const | Sym):
            return lists.as_object(vm, sequences.by_index(length, lambda _: item), list if one.cls is list else tuple)
    if isinstance(one, DictView) and one.what == "keys":
        return vm.new(dicts.set_operation(vm, name, dicts.as_set(vm, left), dicts.as_set(vm, right)))
    if is_set(one) and isinstance(other, DictView) and other.what == "keys" and not in_place:
        return vm.new(dicts.set_operation(vm, name, dicts.as_set(vm, left), dicts.as_set(vm, right)))
    if isinstance(one, Table | Map) and isinstance(other, Table | Map):
        return _on_mappings(vm, name, left, right, in_place)
    if NONE in (one, other) and name != "mod" and not isinstance(one, Opaque) and not isinstance(other, Opaque):
        raise Raised(TypeError)
    raise Unsupported(ANY_VALUE if Opaque in (type(one), type(other)) else f"the operator `{name}` on these types")


def _on_mappings(vm: Machine, name: str, left: Value, right: Value, in_place: bool) -> Value:
    one, other = vm.look(left), vm.look(right)
    assert isinstance(one, Table | Map) and isinstance(other, Table | Map)
    data: Value
    if is_set(one) and is_set(other):
        data = dicts.set_operation(vm, name, one, other)
    elif one.cls is other.cls is Counter and not (in_place and name != "add"):
        data = dicts.counter_operation(vm, name, one, other)
    elif name == "or" and one.cls is other.cls is dict:
        result = left if in_place else vm.new(vm.copy_of(left, one))
        dicts.update(vm, result, right)
        return result
    else:
        raise Unsupported(f"the operator `{name}` on these kinds of container")
    if one.cls is frozenset:
        return data
    if in_place:
        vm.change(left, data)
    return left if in_place else vm.new(data)


def unary(vm: Machine, name: str, operand: Value) -> Value:
    data = vm.look(operand)
    if isinstance(data, Const) and not _own(data, f"__{name}__"):
        return methods.run_for_real(vm, getattr(operator, name), [data])
    if isinstance(data, Sym) and scalars.is_number(data) and name == "neg":
        return scalars.negative(data)
    if isinstance(data, Table | Map) and data.cls is Counter and name == "pos":
        return vm.new(dicts.counter_operation(vm, "add", data, Table(cls=Counter)))
    raise Unsupported(f"the operator `{name}` on this type")


def compare(vm: Machine, name: str, left: Value, right: Value) -> Value:
    if name in ("is not", "not in"):
        return boolean(~vm.truth(vm.compare(name.replace("not", "").strip(), left, right)))
    if name in ("eq", "ne"):
        sides = (
            dicts.as_set(vm, v) if isinstance(v, DictView) and v.what == "keys" else vm.freeze(v) for v in (left, right)
        )
        same = vm.equal(*sides)
        return boolean(same if name == "eq" else ~same)
    if name == "in":
        return boolean(_contains(vm, vm.pick(right), left))
    if name == "is":
        return boolean(_identical(vm, left, right))
    left, right = vm.pick(left), vm.pick(right)
    return _dispatch(vm, name, _MIRRORED[name], left, right) or boolean(
        _ordered(vm, name, vm.look(left), vm.look(right))
    )


def _identical(vm: Machine, left: Value, right: Value) -> Term:
    if isinstance(left, Alt) or isinstance(right, Alt):
        several, other = (left, right) if isinstance(left, Alt) else (right, left)
        assert isinstance(several, Alt)
        possible = [(guard, option) for guard, option in several.options if vm.evident(guard) is not False]
        return t.any_of(guard & vm.truth(vm.compare("is", option, other)) for guard, option in possible)
    for one, other in ((left, right), (right, left)):
        if not isinstance(one, Const) or type(one.value) in (int, float, str, *scalars.EXACT, *scalars.ORDERED):
            continue
        if isinstance(other, Opaque):
            if one.value is not None:
                raise Unsupported(ANY_VALUE)
            return _is_none(other)
        if isinstance(other, Sym) and other.cls is type(one.value) is bool:
            return scalars.equal(one, other)
        return t.boolean(isinstance(other, Const) and other.value is one.value)
    raise Unsupported("`is` between objects other than None, booleans, enum members and constants")


def _contains(vm: Machine, container: Value, wanted: Value) -> Term:
    data = vm.peek(container)
    if isinstance(data, DictView) and data.what == "keys":
        return dicts.has(vm, data.target, wanted)
    if isinstance(data, Table | Map):
        return dicts.has(vm, container, wanted)
    if scalars.class_of(data) is str and scalars.class_of(part := vm.look(wanted)) is str:
        if isinstance(data, Const) and isinstance(part, Const):
            return t.boolean(part.value in data.value)
        return vm.truth(scalars.text_operation("contains", data, part))
    if isinstance(data, Const) and isinstance(data.value, Flag) and not _own(data, "__contains__"):
        return vm.truth(methods.run_for_real(vm, operator.contains, [data, vm.look(wanted)]))
    if isinstance(data, Iterator):
        tests = vm.iterator(lambda emit: vm.for_each(data, lambda item: emit(vm.compare("eq", item, wanted))))
        return vm.truth(vm.call(Const(any), [tests]))
    if not isinstance(data, Items | Seq | DictView) or _own(data, "__contains__"):
        raise Raised(TypeError) if data == NONE else Unsupported("`in` on this kind of value")
    items = vm.listing(container)
    assert isinstance(items, Items | Seq)
    return lists.contains(vm, items, wanted)


def comparison_key(data: Obj) -> Items:
    """The fields that a dataclass with `order=True` compares."""
    classes.require_default(data.cls, "__lt__", "__le__", "__gt__", "__ge__")
    if not dataclasses.is_dataclass(data.cls) or not vars(data.cls).get("__lt__"):
        raise Unsupported(f"ordering instances of `{data.cls.__name__}`")
    return Items(tuple(item for name, item in data.fields if name in classes.compared_fields(data.cls)), tuple)


def _ordered(vm: Machine, name: str, left: Value, right: Value) -> Term:
    if name in ("gt", "ge"):
        return _ordered(vm, _MIRRORED[name], right, left)
    if scalars.class_of(left) and scalars.class_of(right):
        if scalars.family(left) != scalars.family(right):
            raise Raised(TypeError)
        if isinstance(left, Const) and isinstance(right, Const):
            return t.boolean(getattr(operator, name)(left.value, right.value))
        return scalars.less(left, right) if name == "lt" else ~scalars.less(right, left)
    if isinstance(left, Obj) and isinstance(right, Obj) and left.cls is right.cls:
        left, right = comparison_key(left), comparison_key(right)
    if isinstance(left, Items) and isinstance(right, Items) and (left.cls is list) == (right.cls is list):
        if not left.items or not right.items:
            return t.boolean(getattr(operator, name)(len(left.items), len(right.items)))
        (x, *xs), (y, *ys) = left.items, right.items

        def first_difference() -> Value:
            if vm.holds(vm.compare("eq", x, y)):
                return boolean(_ordered(vm, name, Items(tuple(xs)), Items(tuple(ys))))
            return vm.compare(name, x, y)

        return vm.truth(vm.merged(first_difference))
    if isinstance(left, Table | Map) and isinstance(right, Table | Map) and is_set(left) and is_set(right):
        return dicts.is_subset(vm, left, right) & (t.TRUE if name == "le" else ~dicts.is_subset(vm, right, left))
    if NONE in (left, right) and Opaque not in (type(left), type(right)):
        raise Raised(TypeError)
    raise Unsupported(ANY_VALUE if Opaque in (type(left), type(right)) else "ordering values of these types")


def text_of(vm: Machine, value: Value, conversion: str) -> Value:
    data = vm.look(value)
    if not conversion and isinstance(data, Const) and type(data.value) in (str, int, bool, float, type(None)):
        return Const(str(data.value))
    if not conversion and isinstance(data, Sym) and data.cls in (str, int, bool):
        return data if data.cls is str else scalars.uninterpreted("str", [data], str, vm.text)
    if conversion == "format":
        raise Unsupported("a format that is not known to fit the value")
    return showing.some_text(vm, value)
