"""Methods of lists, dicts, sets, strings and records."""

from __future__ import annotations

import copy
import types
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from typing import TYPE_CHECKING, Any

from lockstep_smt.algebra.executor import classes, dicts, lists, records, scalars, sequences
from lockstep_smt.algebra.executor.callables import DictView, Keywords, apply_model, keyword_table
from lockstep_smt.algebra.executor.heap import INSIDE_A_LIST
from lockstep_smt.algebra.executor.signals import Raised, Unsupported
from lockstep_smt.algebra.executor.values import (
    NONE,
    Const,
    Entry,
    Items,
    Map,
    Obj,
    Seq,
    Sym,
    Table,
    Value,
    boolean,
    is_set,
)
from lockstep_smt.notation.classes import is_model
from lockstep_smt.smt import terms as t

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.machine import Machine

Model = Callable[..., Value | None]
_PLAIN = (int, float, str, bool, type(None), type, types.UnionType, Enum, range, Fraction)
_TEXT_TO_TEXT = ("lower", "upper", "casefold", "strip", "lstrip", "rstrip", "title", "capitalize", "swapcase")
_TEXT_TESTS = ("isdigit", "isalpha", "isalnum", "isspace", "islower", "isupper")
_OPERATOR_METHODS = {"__add__": "add", "__or__": "or", "__and__": "and", "__sub__": "sub"}


def run_for_real(vm: Machine, function: Callable[..., Any], arguments: Sequence[Value]) -> Value:
    """Apply a pure built-in to constants."""
    if not all(isinstance(argument, Const) and isinstance(argument.value, _PLAIN) for argument in arguments):
        raise Unsupported("an operation on an object that has no model")
    try:
        result = function(*(getattr(argument, "value", None) for argument in arguments))
    except Exception as error:
        raise Raised(type(error)) from None
    return vm.thaw(vm.freeze(vm.adopt(result)))


def call_method(vm: Machine, receiver: Value, name: str, arguments: Sequence[Value], keywords: Keywords) -> Value:
    receiver = vm.pick(receiver)
    data = vm.peek(receiver)
    if name in _OPERATOR_METHODS and len(arguments) == 1 and type(vm.peek(arguments[0])) is type(data):
        return vm.binary(_OPERATOR_METHODS[name], receiver, arguments[0])
    if scalars.class_of(data) is str and not keywords:
        return _text_method(vm, data, name, arguments)
    table: dict[str, Model] = {}
    if isinstance(data, Sym | Const) and scalars.class_of(data) in _SCALAR_METHODS:
        table = _SCALAR_METHODS[scalars.class_of(data)]
    elif isinstance(data, Const):
        table = _CLASS_METHODS
    elif isinstance(data, DictView) and data.what == "keys":
        table = {"isdisjoint": _SET_METHODS["isdisjoint"]}
    elif isinstance(data, Table | Map):
        table = _SET_METHODS if is_set(data) else {**_DICT_METHODS, **(_COUNTER_METHODS if data.cls is Counter else {})}
    elif isinstance(data, Items | Seq):
        table = _LIST_METHODS
    elif isinstance(data, Obj) and is_model(data.cls):
        table = _MODEL_METHODS
    if name not in table:
        raise Unsupported(f"the method `{name}`")
    return apply_model(table[name], name, [vm, receiver, *arguments], keywords)


def _text_method(vm: Machine, text: Value, name: str, given: Sequence[Value]) -> Value:
    if name == "join" and len(given) == 1:
        pieces = vm.unpack(given[0])
        joined: Value = Const("")
        for piece in [part for item in pieces for part in (text, item)][1:]:
            joined = vm.binary("add", joined, piece)
        return joined
    arguments = [vm.look(argument) for argument in given]
    if name in ("startswith", "endswith") and len(given) == 1 and getattr(arguments[0], "cls", None) is tuple:
        return boolean(t.any_of([vm.truth(_text_method(vm, text, name, [each])) for each in vm.unpack(given[0])]))
    if all(isinstance(part, Const) for part in (text, *arguments)):
        return run_for_real(vm, getattr(str, name), [text, *arguments])
    if name in ("split", "splitlines") and not vm.bounded and len(arguments) < 1 + (name == "split"):
        return _split(vm, text, name, arguments)
    if all(scalars.class_of(argument) is str for argument in arguments):
        if name in ("startswith", "endswith") and len(arguments) == 1:
            return scalars.text_operation(name, text, arguments[0])
        arity = {"replace": [2], "removeprefix": [1], "removesuffix": [1]}.get(name, [0, 1] if "strip" in name else [0])
        if len(arguments) in arity and (0 not in arity or name in _TEXT_TO_TEXT + _TEXT_TESTS):
            return scalars.uninterpreted(name, [text, *arguments], bool if name in _TEXT_TESTS else str, vm.text)
    raise Unsupported(f"the string method `{name}`")


def pieces_of(vm: Machine, text: Value, name: str, *arguments: Value) -> Seq:
    """Any number of texts, which the arguments settle."""
    count = scalars.lift(scalars.uninterpreted(f"{name}_count", [text, *arguments], int, vm.text), "Int")
    length = scalars.lift(vm.call(Const(len), [text]), "Int") if name == "character" else scalars.nonnegative(count)
    # Splitting at a separator gives one piece at least.
    length = t.plus(length, t.ONE) if name == "split" and arguments else length

    def piece(index: t.Term) -> Value:
        return scalars.uninterpreted(name, [text, *arguments, Sym(int, index)], str, vm.text)

    return sequences.by_index(length, piece, tag=count)


def _split(vm: Machine, text: Value, name: str, separator: Sequence[Value]) -> Value:
    if separator and scalars.class_of(separator[0]) is not str:
        raise Unsupported("`split` with these arguments")
    if separator and not vm.holds(separator[0]):
        raise Raised(ValueError)
    return vm.new(pieces_of(vm, text, name, *separator))


def _mapping(vm: Machine, value: Value) -> Table | Map:
    data = vm.look(value)
    if not isinstance(data, Table | Map):
        raise Unsupported("using this kind of value as a dict or set")
    return data


def shallow_copy(vm: Machine, value: Value, /) -> Value:
    data = vm.look(value)
    if isinstance(data, Obj):
        classes.require_default(data.cls, "__copy__", "__reduce__", "__reduce_ex__", "__getstate__", "__setstate__")
    return records.instance(vm, vm.copy_of(value, replace(data, grown=None) if isinstance(data, Seq) else data))


def _get(vm: Machine, owner: Value, key: Value, default: Value = NONE, /) -> Value:
    return dicts.value_at(vm, owner, key) if vm.branch(dicts.has(vm, owner, key)) else default


def _set_default(vm: Machine, owner: Value, key: Value, default: Value = NONE, /) -> Value:
    vm.merged(lambda: None if vm.branch(dicts.has(vm, owner, key)) else dicts.put(vm, owner, key, default))
    return dicts.value_at(vm, owner, key)


def _pop_key(vm: Machine, owner: Value, key: Value, default: Value | None = None, /) -> Value:
    if not vm.branch(dicts.has(vm, owner, key)):
        if default is None:
            raise Raised(KeyError)
        return default
    value = NONE if is_set(vm.peek(owner)) else dicts.value_at(vm, owner, key)
    dicts.remove(vm, owner, key)
    return value


def update_dict(vm: Machine, owner: Value, source: Value | None = None, /, **entries: Value) -> None:
    for given in filter(None, (source, keyword_table(entries) if entries else None)):
        vm.merged(lambda: dicts.update(vm, owner, given))  # noqa: B023


def _clear(vm: Machine, owner: Value, /) -> None:
    data = vm.look(owner)
    vm.change(owner, Table((), data.cls, default=data.default) if isinstance(data, Table | Map) else Items(()))


def count_into(vm: Machine, owner: Value, source: Value, sign: str = "add", /) -> None:
    other = vm.look(source)
    if isinstance(other, Map) and not is_set(other):
        vm.change(owner, dicts.counter_operation(vm, sign, _mapping(vm, owner), other, positive=False))
    elif other != NONE:
        counts = isinstance(other, Table) and not is_set(other)

        def count(key: Value) -> None:
            vm.set_item(owner, key, vm.binary(sign, vm.item(owner, key), vm.item(source, key) if counts else Const(1)))

        vm.for_each(source, count)


def _set_method(name: str, in_place: bool) -> Model:
    def method(vm: Machine, owner: Value, /, *others: Value) -> Value | None:
        with vm.watching() as accesses:
            sets = [dicts.as_set(vm, other) for other in others]
        if in_place and owner in accesses.keys:
            raise Unsupported("updating a set from an iterable that reads it")
        data = _mapping(vm, owner)
        for other in sets:
            data = dicts.set_operation(vm, name, data, other)
        if not in_place:
            return records.instance(vm, data)
        vm.change(owner, data)
        return None

    return method


def _subset(vm: Machine, small: Value, large: Value, /) -> Value:
    return boolean(dicts.is_subset(vm, dicts.as_set(vm, small), dicts.as_set(vm, large)))


def _disjoint(vm: Machine, one: Value, other: Value, /) -> Value:
    return boolean(~dicts.nonempty(dicts.set_operation(vm, "and", dicts.as_set(vm, one), dicts.as_set(vm, other))))


def _insert(vm: Machine, owner: Value, place: Value, item: Value, /) -> None:
    data, index = vm.look(owner), vm.look(place)
    if index == Const(0):
        vm.change(owner, lists.joined(vm, Items((item,)), data))
    elif isinstance(data, Items) and isinstance(index, Const) and type(index.value) is int:
        vm.change(owner, Items((*data.items[: index.value], item, *data.items[index.value :])))
    else:
        raise Unsupported("inserting into the middle of a list of any length")


def _remove_item(vm: Machine, owner: Value, item: Value, /) -> None:
    lists.pop(vm, owner, lists.index_of(vm, owner, item))


def _sort(vm: Machine, owner: Value, /, **options: Value) -> None:
    lists.replace_all(vm, owner, vm.call(Const(sorted), [owner], options))


def _reverse(vm: Machine, owner: Value, /) -> None:
    lists.replace_all(vm, owner, vm.slice(owner, [NONE, NONE, Const(-1)]))


def _replace_fields(vm: Machine, owner: Value, /, **changes: Value) -> Value:
    data: Any = vm.look(owner)
    return vm.call(Const(data.cls), [], {**dict(zip(data.cls._fields, data.items, strict=True)), **changes})


def fields_as_dict(vm: Machine, owner: Value, /, read_only: bool = False) -> Value:
    data: Any = vm.look(owner)
    fields = data.fields if isinstance(data, Obj) else zip(data.cls._fields, data.items, strict=True)
    result = vm.new(Table(tuple(Entry(t.TRUE, Const(name), item) for name, item in fields)))
    if read_only:
        # This is the object's own `__dict__`, so neither may change while the other is in use.
        classes.require_default(data.cls, "__post_init__", "__slots__")
        vm.lend(owner)
        result.read_only = INSIDE_A_LIST
    return result


def dump(vm: Machine, owner: Value, /, *, exclude_none: Value = NONE) -> Value:
    """`model_dump` and `dataclasses.asdict`, for fields that hold no further records."""
    data = vm.pick(vm.freeze(owner))
    if not isinstance(data, Obj) or not all(records.has_no_records(item) for _, item in data.fields):
        raise Unsupported("dumping a record that holds other records")
    if is_model(data.cls):
        records.plain_fields(data.cls)
    drop = vm.holds(exclude_none)
    guards = (vm.truth(vm.compare("is not", item, NONE)) if drop else t.TRUE for _, item in data.fields)
    return vm.thaw(
        Table(tuple(Entry(g, Const(name), item) for g, (name, item) in zip(guards, data.fields, strict=True)))
    )


def _model_copy(vm: Machine, owner: Value, /, *, update: Value = NONE, deep: Value = NONE) -> Value:
    data = vm.look(vm.call(Const(copy.deepcopy), [owner]) if vm.holds(deep) else owner)
    assert isinstance(data, Obj)
    return records.with_fields(vm, data, {} if vm.look(update) == NONE else dicts.as_keywords(vm, update))


def _from_keys(vm: Machine, cls: Value, iterable: Value, value: Value = NONE, /) -> Value:
    result = vm.call(cls, [])
    vm.for_each(iterable, lambda key: vm.set_item(result, key, value))
    return result


def _from_iterables(vm: Machine, _: Value, iterables: Value, /) -> Value:
    return vm.iterator(lambda emit: vm.for_each(iterables, lambda inner: vm.for_each(inner, emit)), [iterables])


def _view(what: str) -> Model:
    return lambda vm, owner, /: DictView(owner, what)


def _some_function(name: str, result: type) -> Model:
    """A method that never raises, and gives equal results for equal values."""
    return lambda vm, owner, /: scalars.uninterpreted(name, [vm.look(owner)], result, vm.text)


def _ratio(vm: Machine, owner: Value, /) -> Value:
    if not scalars.is_finite(number := vm.look(owner)):
        raise Unsupported("the ratio of a float that may be infinite")
    top, bottom = (scalars.uninterpreted(name, [number], int, vm.text) for name in ("numerator", "denominator"))
    return Items((top, Sym(int, t.plus(scalars.nonnegative(scalars.lift(bottom, "Int")), t.ONE))), tuple)


_SCALAR_METHODS: dict[type | None, dict[str, Model]] = {
    int: {name: _some_function(name, int) for name in ("bit_length", "bit_count")},
    float: {"is_integer": _some_function("is_integer", bool), "as_integer_ratio": _ratio},
    Decimal: {"is_finite": _some_function("is_finite", bool), "is_nan": lambda vm, owner, /: Const(False)},
    date: {"toordinal": _some_function("toordinal", int), "isoformat": _some_function("isoformat", str)},
}
_CLASS_METHODS: dict[str, Model] = {"fromkeys": _from_keys, "from_iterable": _from_iterables}
_DICT_METHODS: dict[str, Model] = {
    "get": _get,
    "setdefault": _set_default,
    "pop": _pop_key,
    "update": update_dict,
    "copy": shallow_copy,
    "clear": _clear,
    "__getitem__": lambda vm, owner, key, /: vm.item(owner, key),
    **{what: _view(what) for what in ("keys", "values", "items")},
}
_COUNTER_METHODS: dict[str, Model] = {
    "update": lambda vm, owner, source, /: count_into(vm, owner, source),
    "total": lambda vm, owner, /: vm.call(Const(sum), [DictView(owner, "values")]),
    "subtract": lambda vm, owner, source, /: count_into(vm, owner, source, "sub"),
}
_SET_OPERATIONS = {"union": "or", "intersection": "and", "difference": "sub", "symmetric_difference": "xor"}
_SET_METHODS: dict[str, Model] = {
    "add": lambda vm, owner, key, /: dicts.put(vm, owner, key),
    "discard": lambda vm, owner, key, /: dicts.remove(vm, owner, key),
    "remove": lambda vm, owner, key, /: _pop_key(vm, owner, key),
    "copy": shallow_copy,
    "clear": _clear,
    "issubset": _subset,
    "issuperset": lambda vm, owner, other, /: _subset(vm, other, owner),
    "isdisjoint": _disjoint,
    **{method: _set_method(name, in_place=False) for method, name in _SET_OPERATIONS.items()},
    **{f"{m}_update".removeprefix("union_"): _set_method(name, in_place=True) for m, name in _SET_OPERATIONS.items()},
}
_LIST_METHODS: dict[str, Model] = {
    "append": lambda vm, owner, item, /: lists.append(vm, owner, item),
    "extend": lambda vm, owner, items, /: lists.extend(vm, owner, items),
    "insert": _insert,
    "pop": lists.pop,
    "remove": _remove_item,
    "index": lists.index_of,
    "count": lists.count_of,
    "sort": _sort,
    "reverse": _reverse,
    "copy": shallow_copy,
    "clear": _clear,
    "_replace": _replace_fields,
    "_asdict": lambda vm, owner, /: fields_as_dict(vm, owner),
}
_MODEL_METHODS: dict[str, Model] = {"model_dump": dump, "model_copy": _model_copy}
