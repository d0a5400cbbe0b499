"""Models of built-in and standard functions. They are found by identity, so a shadowed name is never mistaken."""

from __future__ import annotations

import copy
import dataclasses
import functools
import heapq
import itertools
import math
import operator
import sys
import types
import typing
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Callable, Sequence
from datetime import date, timedelta
from decimal import Decimal
from typing import TYPE_CHECKING, Any

from lockstep_smt.algebra.executor import (
    classes,
    dicts,
    iterators,
    lists,
    methods,
    numbers,
    scalars,
    showing,
    sorting,
    stand_ins,
)
from lockstep_smt.algebra.executor.access import ANY_VALUE
from lockstep_smt.algebra.executor.callables import DictView, Partial, Primitive
from lockstep_smt.algebra.executor.inputs import opaque
from lockstep_smt.algebra.executor.methods import Model
from lockstep_smt.algebra.executor.signals import Exit, Raised, Unsupported
from lockstep_smt.algebra.executor.values import (
    NONE,
    Const,
    Items,
    Map,
    Obj,
    Opaque,
    Seq,
    Sym,
    Table,
    Value,
    boolean,
    children,
    integer,
)
from lockstep_smt.notation.classes import is_typed_dict
from lockstep_smt.smt import terms as t

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.machine import Machine


_SOME_VALUE = t.Symbol("some_value", "Int")


def class_of(vm: Machine, value: Value) -> type:
    data = vm.peek(value)
    if isinstance(data, Const):
        return type(data.value)
    if isinstance(data, Sym | Items | Seq | Table | Map | Obj):
        return data.cls
    raise Unsupported(ANY_VALUE if isinstance(data, Opaque) else "the class of a function or iterator")


def _is_instance(vm: Machine, value: Value, wanted: Value, /) -> Value:
    given = vm.look(wanted)
    if isinstance(given, Items):
        return boolean(t.any_of([vm.truth(vm.call(Const(isinstance), [value, option])) for option in given.items]))
    real: Any = getattr(given, "value", None)
    for cls in typing.get_args(real) if isinstance(real, types.UnionType) else [typing.get_origin(real) or real]:
        if not isinstance(cls, type) or is_typed_dict(cls) or getattr(cls, "_is_protocol", False):
            raise Unsupported("`isinstance` with something other than a plain class")
        classes.require_default(type(cls), "__instancecheck__", "__subclasscheck__")
    if typing.get_args(real) and not isinstance(real, types.UnionType):
        raise Raised(TypeError)
    if isinstance(data := vm.peek(value), Opaque):
        if vm.hypothesis and len(answers := {issubclass(cls, real) for cls in vm.hypothesis.classes}) == 1:
            return Const(answers.pop())
        name = f"is_{getattr(real, '__name__', 'instance')}"
        return Sym(bool, vm.standard_tests.setdefault(real, t.Symbol(name, "Bool"))(data.identity))
    return Const(issubclass(class_of(vm, value), real))


def _some_value(vm: Machine, left: Value, right: Value, /) -> Value:
    one, other = vm.peek(left), vm.peek(right)
    if not isinstance(one, Opaque) or not isinstance(other, Opaque):
        raise Unsupported("a recursive call on values that were built by the caller")
    return opaque(_SOME_VALUE(one.identity, other.identity))


def _length(vm: Machine, value: Value, /) -> Value:
    data = vm.look(value)
    classes.require_default(getattr(data, "cls", object), "__len__")
    match data:
        case Items(items):
            return Const(len(items))
        case Seq():
            return integer(vm.sums.length(data))
        case Table() | Map():
            return integer(dicts.size(vm, data))
        case DictView(target):
            return _length(vm, target)
        case Sym(cls) if cls is str:
            return scalars.text_length(data)
    return methods.run_for_real(vm, len, [data])


def _first(vm: Machine, iterable: Value, answer: Callable[[Value], Value | None]) -> Value | None:
    """The first answer that an item gives. The rest are not evaluated."""
    found = vm.once(object)

    def visit(item: Value) -> None:
        if (given := answer(item)) is not None:
            raise Exit(found, given)

    try:
        vm.for_each(iterable, visit)
    except Exit as jump:
        if jump.kind is not found:
            raise
        return jump.value
    return None


def _next(vm: Machine, iterator: Value, default: Value | None = None, /) -> Value:
    if isinstance(vm.peek(iterator), Items | Seq | Table | Map | DictView):
        raise Raised(TypeError)
    if (item := _first(vm, iterator, lambda item: item) or default) is None:
        raise Raised(StopIteration)
    return item


def _reduce(vm: Machine, function: Value, iterable: Value, start: Value | None = None, /) -> Value:
    if start is None:
        if not vm.holds(items := vm.listing(iterable)):
            raise Raised(TypeError)
        start, iterable = vm.item(items, Const(0)), vm.slice(items, [Const(1), NONE, NONE])
    total = vm.new(start, is_variable=True)
    vm.for_each(iterable, lambda item: vm.assign(total, vm.call(function, [vm.recall(total), item])))
    return total.data


def _sum(vm: Machine, iterable: Value, /, start: Value = Const(0)) -> Value:  # noqa: B008
    items = vm.peek(iterable)
    # Compensated summation, which Python 3.12 brought, cannot change the sum of two terms.
    refused = (str,) if start == Const(0) and isinstance(items, Items) and len(items.items) < 3 else (float, str)

    def add(arguments: Sequence[Value], _: object) -> Value:
        if any(scalars.class_of(vm.look(argument)) in refused for argument in arguments):
            raise Unsupported("`sum` of floats, which rounds differently in each version of Python")
        return vm.binary("add", *arguments)  # type: ignore[arg-type]

    return _reduce(vm, Primitive(add), iterable, start)


def _dict(cls: type) -> Model:
    def build(vm: Machine, /, *source: Value, **entries: Value) -> Value:
        default = vm.pick(source[0]) if cls is defaultdict and source else None
        result = vm.new(Table(cls=cls, default=default))
        vm.call(vm.attribute(result, "update"), source[cls is defaultdict :] or [Table()], entries)
        return result

    return build


def _name(vm: Machine, name: Value) -> str:
    text = getattr(vm.look(name), "value", None)
    if not isinstance(text, str):
        raise Unsupported("an attribute whose name is not known")
    return text


def _get_attribute(vm: Machine, owner: Value, name: Value, default: Value | None = None, /) -> Value:
    vm.catching += default is not None
    try:
        return vm.attribute(owner, _name(vm, name))
    except Raised as raised:
        if default is None or raised.kind is not AttributeError:
            raise
        return default
    finally:
        vm.catching -= default is not None


def _replace(vm: Machine, record: Value, /, **changes: Value) -> Value:
    data = vm.look(record)
    if not isinstance(data, Obj) or not dataclasses.is_dataclass(data.cls):
        raise Unsupported("`replace` on something other than a dataclass")
    return vm.call(Const(data.cls), [], {**dict(data.fields), **changes})


def _fields(vm: Machine, record: Value, /) -> Value:
    data = vm.look(record)
    cls: Any = data.value if isinstance(data, Const) else class_of(vm, record)
    if not dataclasses.is_dataclass(cls):
        raise Raised(TypeError)
    return Items(tuple(map(Const, dataclasses.fields(cls))), tuple)


def _deep_copy(vm: Machine, value: Value, /) -> Value:
    frozen = vm.result(value)
    pending = [frozen]
    while pending:
        classes.require_default(
            getattr(pending[-1], "cls", object), "__deepcopy__", "__reduce_ex__", "__reduce__", "__getstate__"
        )
        pending += children(pending.pop())
    # Objects that were shared inside the original are shared inside the copy, as they may be inside an argument.
    return vm.argument(frozen)


def _largest(reverse: bool) -> Model:
    def take(vm: Machine, count: Value, iterable: Value, key: Value = NONE) -> Value:
        if vm.holds(vm.compare("le", count, Const(0))):
            return vm.new(Items(()))
        return vm.slice(
            vm.call(Const(sorted), [iterable], {"key": key, "reverse": Const(reverse)}), [NONE, count, NONE]
        )

    return take


def _extreme(largest: bool) -> Model:
    return lambda vm, first, /, *rest, key=NONE, default=None: sorting.extreme(
        vm, largest, [first, *rest], key, default
    )


def _getter(read: Callable[[Machine, Value, Value], Value]) -> Model:
    def make(vm: Machine, /, *keys: Value) -> Value:
        def get(arguments: Sequence[Value], _: object) -> Value:
            found = tuple(read(vm, arguments[0], key) for key in keys)
            return found[0] if len(found) == 1 else Items(found, tuple)

        return Primitive(get)

    return make


def _dotted(vm: Machine, owner: Value, name: Value) -> Value:
    return functools.reduce(vm.attribute, _name(vm, name).split("."), owner)


def _binary(name: str, in_place: bool) -> Model:
    return lambda vm, left, right, /: vm.binary(name, left, right, in_place)


def _comparison(name: str) -> Model:
    return lambda vm, left, right, /: vm.compare(name, left, right)


def _constant_function(function: Callable[..., Any]) -> Model:
    return lambda vm, /, *arguments: methods.run_for_real(vm, function, [vm.look(argument) for argument in arguments])


_NOTHING = Items((), tuple)
_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "pow", "or", "and", "xor")
_MODELS: dict[Any, Model] = {
    isinstance: _is_instance,
    stand_ins.some_value: _some_value,
    type: lambda vm, value, /: Const(class_of(vm, value)),
    len: _length,
    bool: lambda vm, value=NONE, /: boolean(vm.truth(value)),
    **numbers.MODELS,
    repr: lambda vm, value, /: showing.some_text(vm, value),
    str: lambda vm, value=Const(""), /: vm.text_of(value),  # noqa: B008
    list: lambda vm, items=_NOTHING, /: lists.as_object(vm, vm.listing(items), list),
    tuple: lambda vm, items=_NOTHING, /: lists.as_object(vm, vm.listing(items), tuple),
    set: lambda vm, items=_NOTHING, /: vm.new(vm.merged(lambda: dicts.as_set(vm, items))),
    frozenset: lambda vm, items=_NOTHING, /: dicts.as_set(vm, items, frozenset),
    **{cls: _dict(cls) for cls in (dict, Counter, OrderedDict, defaultdict)},
    deque: iterators.deque_,
    sorted: lambda vm, items, /, key=NONE, reverse=NONE: vm.new(sorting.sort(vm, items, key=key, reverse=reverse)),
    max: _extreme(True),
    min: _extreme(False),
    sum: _sum,
    math.prod: lambda vm, items, /, *, start=Const(1): _reduce(vm, Const(operator.mul), items, start),  # noqa: B008
    any: lambda vm, items, /: Const(_first(vm, items, lambda item: NONE if vm.holds(item) else None) is not None),
    all: lambda vm, items, /: Const(_first(vm, items, lambda item: None if vm.holds(item) else NONE) is None),
    next: _next,
    iter: lambda vm, items, /: vm.iterator(lambda emit: vm.for_each(items, emit), [items]),
    zip: lambda vm, /, *iterables, strict=NONE: iterators.zip_(vm, iterables, None, strict),
    itertools.zip_longest: lambda vm, /, *iterables, fillvalue=NONE: iterators.zip_(vm, iterables, fillvalue),
    itertools.chain: lambda vm, /, *parts: vm.iterator(lambda emit: [vm.for_each(part, emit) for part in parts]),
    range: iterators.range_,
    enumerate: iterators.enumerate_,
    map: iterators.map_,
    filter: iterators.filter_,
    reversed: iterators.reversed_,
    getattr: _get_attribute,
    hasattr: lambda vm, owner, name, /: Const(_get_attribute(vm, owner, name, _NOTHING) is not _NOTHING),
    setattr: lambda vm, owner, name, value, /: vm.set_attribute(owner, _name(vm, name), value),
    vars: lambda vm, owner, /: vm.attribute(owner, "__dict__"),
    functools.partial: lambda vm, function, /, *arguments, **keywords: Partial(function, arguments, keywords),
    functools.reduce: _reduce,
    functools.wraps: lambda vm, wrapped, /: Primitive(lambda arguments, _: arguments[0]),
    copy.copy: methods.shallow_copy,
    copy.deepcopy: _deep_copy,
    dataclasses.replace: _replace,
    dataclasses.fields: _fields,
    dataclasses.asdict: lambda vm, record, /: methods.dump(vm, record),
    heapq.nlargest: _largest(True),
    heapq.nsmallest: _largest(False),
    typing.cast: lambda vm, _, value, /: value,
    operator.itemgetter: _getter(lambda vm, owner, key: vm.item(owner, key)),
    operator.attrgetter: _getter(_dotted),
    operator.contains: lambda vm, container, item, /: vm.compare("in", item, container),
    operator.getitem: lambda vm, owner, key, /: vm.item(owner, key),
    operator.neg: lambda vm, value, /: vm.unary("neg", value),
    operator.not_: lambda vm, value, /: boolean(~vm.truth(value)),
    **{getattr(operator, f"__{name}__"): _binary(name, False) for name in _ARITHMETIC},
    **{getattr(operator, f"__i{name}__"): _binary(name, True) for name in _ARITHMETIC},
    **{getattr(operator, name): _comparison(name) for name in ("eq", "ne", "lt", "le", "gt", "ge")},
    **{function: _constant_function(function) for function in (ord, chr, Decimal, date, timedelta)},
}
_BY_IDENTITY = {id(real): model for real, model in _MODELS.items()}


def model_of(real: Any) -> Model | None:
    messages = sys.modules.get("langgraph.graph.message")
    if messages is not None and real is messages.add_messages:
        classes = [Const(getattr(messages, name)) for name in ("BaseMessage", "BaseMessageChunk")]
        return lambda vm, left, right, /: vm.call(Const(stand_ins.add_messages), [left, right, *classes])
    return _BY_IDENTITY.get(id(real)) or showing.model_of(real)


def getter_of(vm: Machine, real: Any) -> Value | None:
    """An `itemgetter` or `attrgetter` that was made before the call."""
    if type(real) not in (operator.itemgetter, operator.attrgetter):
        return None
    return vm.call(Const(type(real)), [vm.adopt(key) for key in real.__reduce__()[1]])
