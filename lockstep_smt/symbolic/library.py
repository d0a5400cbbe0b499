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
from typing import TYPE_CHECKING, Any

from lockstep_smt.smt import terms as t
from lockstep_smt.symbolic import classes, dicts, lists, methods, scalars, sequences, sorting, stand_ins
from lockstep_smt.symbolic.access import ANY_VALUE
from lockstep_smt.symbolic.callables import FROM_A_LOOP, DictView, Native, Partial, Visitor
from lockstep_smt.symbolic.merging import choose
from lockstep_smt.symbolic.methods import Model
from lockstep_smt.symbolic.signals import Exit, Raised, Unsupported
from lockstep_smt.symbolic.values import (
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

if TYPE_CHECKING:
    from lockstep_smt.symbolic.machine import Machine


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
        if not isinstance(cls, type) or classes.is_typed_dict(cls) or getattr(cls, "_is_protocol", False):
            raise Unsupported("`isinstance` with something other than a plain class")
        classes.require_default(type(cls), "__instancecheck__", "__subclasscheck__")
    if typing.get_args(real) and not isinstance(real, types.UnionType):
        raise Raised(TypeError)
    if isinstance(data := vm.peek(value), Opaque):
        name = f"is_{getattr(real, '__name__', 'instance')}"
        return Sym(bool, vm.standard_tests.setdefault(real, t.Symbol(name, "Bool"))(data.identity))
    return Const(issubclass(class_of(vm, value), real))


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


def _first(vm: Machine, iterable: Value, test: Callable[[Value], bool]) -> Value | None:
    """The first item that passes. The rest are not evaluated."""
    found = vm.once(object)

    def visit(item: Value) -> None:
        if test(item):
            raise Exit(found, item)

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
    if (item := _first(vm, iterator, lambda _: True) or default) is None:
        raise Raised(StopIteration)
    return item


def _reduce(vm: Machine, function: Value, iterable: Value, start: Value | None = None, /) -> Value:
    if start is None:
        items = vm.unpack(iterable)
        if not items:
            raise Raised(TypeError)
        start, iterable = items[0], Items(tuple(items[1:]))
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

    return _reduce(vm, Native(add), iterable, start)


def _number(cls: type) -> Model:
    def convert(vm: Machine, value: Value = Const(0), /) -> Value:  # noqa: B008
        data = vm.look(value)
        if isinstance(data, Sym) and (data.cls is cls or (data.cls, cls) == (bool, int)):
            return data if data.cls is cls else Sym(int, scalars.lift(data, "Int"))
        return methods.run_for_real(vm, cls, [data])

    return convert


def _absolute(vm: Machine, value: Value, /) -> Value:
    data = vm.look(value)
    if not isinstance(data, Sym) or data.cls not in (int, float):
        return methods.run_for_real(vm, abs, [data])
    return choose(scalars.less(data, Const(0)), scalars.negative(data), data)


def _dict(cls: type) -> Model:
    def build(vm: Machine, /, *source: Value, **entries: Value) -> Value:
        default = vm.pick(source[0]) if cls is defaultdict and source else None
        result = vm.new(Table(cls=cls, default=default))
        vm.call(vm.attribute(result, "update"), source[cls is defaultdict :] or [Table()], entries)
        return result

    return build


def _lazy(vm: Machine, build: Callable[[], Value], sources: Sequence[Value]) -> Value:
    """An iterator over a list that is built at once when it is consumed.

    Python builds it item by item, so building must have no effect, and what it reads must not change meanwhile.
    """

    def each(emit: Visitor) -> None:
        with vm.watching() as accesses:
            outcomes = vm.explore(build)
        written = [ref for outcome in outcomes for ref in outcome.writes]
        if any(outcome.kind is not None for outcome in outcomes) or not all(ref.is_variable for ref in written):
            raise Unsupported("`zip` or `enumerate` of an iterator that raises or changes something")
        items = vm.resume(outcomes)
        for variable in written:
            vm.write(variable, FROM_A_LOOP)
        before = {ref: ref.data for ref in accesses.keys}

        def visit(item: Value) -> None:
            emit(item)
            if any(ref.data is not data for ref, data in before.items()):
                raise Unsupported("changing a container while iterating over it")

        vm.for_each(items, visit)

    return vm.iterator(each, sources)


def _zip(vm: Machine, iterables: Sequence[Value], fill: Value | None, strict: Value = NONE) -> Value:
    def build() -> Value:
        columns = [vm.listing(iterable) for iterable in iterables]
        sizes = [_length(vm, column) for column in columns]
        if vm.holds(strict) and not all(vm.holds(vm.compare("eq", sizes[0], size)) for size in sizes):
            raise Raised(ValueError)
        if all(isinstance(column, Items) for column in columns):
            known = [vm.unpack(column) for column in columns]
            rows = zip(*known, strict=False) if fill is None else itertools.zip_longest(*known, fillvalue=fill)
            return Items(tuple(Items(row, tuple) for row in rows))
        general = [(lists.general(vm, c), scalars.lift(size, "Int")) for c, size in zip(columns, sizes, strict=True)]
        length = general[0][1]
        for _, size in general:
            length = t.ite(t.less(size, length) if fill is None else t.less(length, size), size, length)

        def cell(column: Seq, size: t.Term, index: t.Term) -> Value:
            item = sequences.item_at(column, index)
            return item if fill is None else choose(t.less(index, size), item, vm.lend(fill))

        return sequences.by_index(length, lambda i: Items(tuple(cell(*column, i) for column in general), tuple))

    return _lazy(vm, build, iterables)


def _range(vm: Machine, /, *given: Value) -> Value:
    bounds = [vm.look(bound) for bound in given]
    if all(isinstance(bound, Const) for bound in bounds):
        return methods.run_for_real(vm, range, bounds)
    if len(bounds) > 2 or any(scalars.class_of(bound) is not int for bound in bounds):
        raise Unsupported("this `range`")
    start, stop = (scalars.lift(bound, "Int") for bound in [Const(0), *bounds][-2:])
    numbers = sequences.by_index(scalars.nonnegative(t.minus(stop, start)), lambda i: integer(t.plus(start, i)))
    return vm.iterator(lambda emit: vm.for_each(numbers, emit))


def _enumerate(vm: Machine, iterable: Value, /, start: Value = Const(0)) -> Value:  # noqa: B008
    def build() -> Value:
        items = vm.listing(iterable)
        return _zip(vm, [_range(vm, start, vm.binary("add", start, _length(vm, items))), items], None)

    return _lazy(vm, build, [iterable])


def _map(vm: Machine, function: Value, /, *iterables: Value) -> Value:
    def apply(row: Value) -> Value:
        return vm.call(function, [row] if len(iterables) == 1 else vm.unpack(row))

    rows = iterables[0] if len(iterables) == 1 else _zip(vm, iterables, None)
    return vm.iterator(lambda emit: vm.for_each(rows, lambda row: emit(apply(row))), [rows])


def _filter(vm: Machine, test: Value, iterable: Value, /) -> Value:
    def passes(item: Value) -> bool:
        return vm.holds(item if vm.pick(test) == NONE else vm.call(test, [item]))

    return vm.iterator(lambda emit: vm.for_each(iterable, lambda item: passes(item) and emit(item)), [iterable])


def _reversed(vm: Machine, iterable: Value, /) -> Value:
    if class_of(vm, getattr(iterable, "target", iterable)) in (set, frozenset):
        raise Raised(TypeError)
    return _lazy(vm, lambda: vm.slice(vm.listing(iterable), [NONE, NONE, Const(-1)]), [iterable])


def _deque(vm: Machine, iterable: Value = Items(()), maxlen: Value = NONE) -> Value:  # noqa: B008
    """A deque that is only read once. Anything else that is done to an iterator has no model."""
    items = vm.call(Const(tuple), [iterable])
    if vm.pick(maxlen) != NONE:
        if not vm.holds(vm.compare("gt", maxlen, Const(0))):
            raise Unsupported("a deque that holds nothing")
        items = vm.slice(items, [vm.unary("neg", maxlen), NONE, NONE])
    return vm.iterator(lambda emit: vm.for_each(items, emit))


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

        return Native(get)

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
_ARITHMETIC = ("add", "sub", "mul", "truediv", "floordiv", "mod", "or", "and", "xor")
_MODELS: dict[Any, Model] = {
    isinstance: _is_instance,
    type: lambda vm, value, /: Const(class_of(vm, value)),
    len: _length,
    bool: lambda vm, value=NONE, /: boolean(vm.truth(value)),
    int: _number(int),
    float: _number(float),
    str: lambda vm, value=Const(""), /: vm.text_of(value),  # noqa: B008
    abs: _absolute,
    list: lambda vm, items=_NOTHING, /: lists.as_object(vm, vm.listing(items), list),
    tuple: lambda vm, items=_NOTHING, /: lists.as_object(vm, vm.listing(items), tuple),
    set: lambda vm, items=_NOTHING, /: vm.new(dicts.as_set(vm, items)),
    frozenset: lambda vm, items=_NOTHING, /: dicts.as_set(vm, items, frozenset),
    **{cls: _dict(cls) for cls in (dict, Counter, OrderedDict, defaultdict)},
    deque: _deque,
    sorted: lambda vm, items, /, key=NONE, reverse=NONE: vm.new(sorting.sort(vm, items, key=key, reverse=reverse)),
    max: _extreme(True),
    min: _extreme(False),
    sum: _sum,
    any: lambda vm, items, /: Const(_first(vm, items, vm.holds) is not None),
    all: lambda vm, items, /: Const(_first(vm, items, lambda item: not vm.holds(item)) is None),
    next: _next,
    iter: lambda vm, items, /: vm.iterator(lambda emit: vm.for_each(items, emit), [items]),
    zip: lambda vm, /, *iterables, strict=NONE: _zip(vm, iterables, None, strict),
    itertools.zip_longest: lambda vm, /, *iterables, fillvalue=NONE: _zip(vm, iterables, fillvalue),
    itertools.chain: lambda vm, /, *parts: vm.iterator(lambda emit: [vm.for_each(part, emit) for part in parts]),
    range: _range,
    enumerate: _enumerate,
    map: _map,
    filter: _filter,
    reversed: _reversed,
    getattr: _get_attribute,
    hasattr: lambda vm, owner, name, /: Const(_get_attribute(vm, owner, name, _NOTHING) is not _NOTHING),
    setattr: lambda vm, owner, name, value, /: vm.set_attribute(owner, _name(vm, name), value),
    vars: lambda vm, owner, /: vm.attribute(owner, "__dict__"),
    functools.partial: lambda vm, function, /, *arguments, **keywords: Partial(function, arguments, keywords),
    functools.reduce: _reduce,
    functools.wraps: lambda vm, wrapped, /: Native(lambda arguments, _: arguments[0]),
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
    **{function: _constant_function(function) for function in (round, ord, chr, math.floor, math.ceil)},
}
_BY_IDENTITY = {id(real): model for real, model in _MODELS.items()}


def model_of(real: Any) -> Model | None:
    messages = sys.modules.get("langgraph.graph.message")
    if messages is not None and real is messages.add_messages:
        base = Const(sys.modules["langchain_core.messages"].BaseMessage)
        return lambda vm, left, right, /: vm.call(Const(stand_ins.add_messages), [left, right, base])
    return _BY_IDENTITY.get(id(real))


def getter_of(vm: Machine, real: Any) -> Value | None:
    """An `itemgetter` or `attrgetter` that was made before the call."""
    if type(real) not in (operator.itemgetter, operator.attrgetter):
        return None
    return vm.call(Const(type(real)), [vm.adopt(key) for key in real.__reduce__()[1]])
