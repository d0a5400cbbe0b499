"""Dicts and sets as mutable objects. A Table becomes a Map when its keys can no longer be listed."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from lockstep_smt.algebra.executor import keys, mappings, scalars
from lockstep_smt.algebra.executor.callables import DictView
from lockstep_smt.algebra.executor.heap import holds_mutable, is_mutable
from lockstep_smt.algebra.executor.merging import choose, merge
from lockstep_smt.algebra.executor.signals import Raised, Unsupported
from lockstep_smt.algebra.executor.values import (
    NONE,
    Const,
    Entry,
    Items,
    Map,
    Part,
    Ref,
    Seq,
    Table,
    Value,
    is_set,
    options_of,
)
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.machine import Machine


def _at_key(vm: Machine, container: Value, key: Value, removing: bool = False) -> tuple[Table | Map, Value]:
    """The container's data, able to hold this key, and the key frozen."""
    container = vm.pick(container)
    data, key = vm.peek(container), vm.freeze(key)
    if not isinstance(data, Table | Map):
        raise Unsupported("using this kind of value as a dict or set")
    if any(is_mutable(option) or holds_mutable(option) for _, option in options_of(key)):
        raise Unsupported("a key that may be unhashable")
    if isinstance(container, Ref):
        vm.touch(container, key, removing)
    if isinstance(data, Map):
        data = mappings.as_map(data, mappings.key_type_of(data, mappings.probe(key)), vm.text)
    elif not isinstance(key, Const):
        keys.type_for(key)
    return data, key


def _matches(vm: Machine, table: Table, key: Value) -> list[Term]:
    return [entry.guard & vm.equal(entry.key, key) for entry in table.entries]


def has(vm: Machine, container: Value, key: Value) -> Term:
    data, key = _at_key(vm, container, key)
    return (
        t.any_of(_matches(vm, data, key)) if isinstance(data, Table) else mappings.slot_of(data, key, vm.text).present
    )


def value_at(vm: Machine, container: Value, key: Value) -> Value:
    """The value of a key that is present."""
    container = vm.pick(container)
    data, key = _at_key(vm, container, key)
    if isinstance(data, Table):
        return merge(zip(_matches(vm, data, key), (entry.value for entry in data.entries), strict=True))
    item = mappings.slot_of(data, key, vm.text).item
    return vm.item_of_map(container, item, lambda changed: _with_item(vm, container, key, changed))


def _with_item(vm: Machine, container: Value, key: Value, frozen: Value) -> Map:
    data, key = _at_key(vm, container, key)
    if not isinstance(data, Map):
        raise Unsupported("changing an item of a dict in place, in a loop that may stop early")
    return mappings.with_entry(data, key, frozen, vm.text)


def _general(vm: Machine, table: Table, *others: Value) -> Map:
    frozen = vm.lend(table)
    return mappings.as_map(frozen, mappings.key_type_of(frozen, *others), vm.text)


def put(vm: Machine, container: Value, key: Value, value: Value = NONE) -> None:
    data, key = _at_key(vm, container, key)
    if isinstance(data, Table) and vm.bound and not isinstance(key, Const):
        data = _general(vm, data, mappings.probe(key))
    if isinstance(data, Map):
        vm.change(container, mappings.with_entry(data, key, vm.lend(value), vm.text))
        return
    entries, ordered = list(data.entries), data.ordered
    same = [place for place, entry in enumerate(entries) if vm.equal(entry.key, key) is t.TRUE]
    if len(same) == 1 and entries[same[0]].key == key and all(isinstance(entry.key, Const) for entry in entries):
        # A key that may be absent keeps its entry, at the price of its place in the order.
        place = same[0]
        ordered &= vm.evident(entries[place].guard) is True or place == len(entries) - 1
    else:
        matches = _matches(vm, data, key)
        place = vm.decide([*matches, ~t.any_of(matches)])
    entries[place : place + 1] = [Entry(t.TRUE, entries[place].key if place < len(entries) else key, value)]
    vm.change(container, replace(data, entries=tuple(entries), ordered=ordered))


def remove(vm: Machine, container: Value, key: Value) -> None:
    data, key = _at_key(vm, container, key, removing=True)
    if isinstance(data, Table) and vm.bound and not isinstance(key, Const):
        data = _general(vm, data, mappings.probe(key))
    if isinstance(data, Map):
        vm.change(container, mappings.without_key(data, key, vm.text))
        return
    kept = (replace(entry, guard=entry.guard & ~vm.equal(entry.key, key)) for entry in data.entries)
    vm.change(container, replace(data, entries=tuple(entry for entry in kept if entry.guard is not t.FALSE)))


def both_general(vm: Machine, left: Table | Map, right: Table | Map) -> tuple[Map, Map]:
    return mappings.unified(vm.text, *(vm.shallow_copy(vm.lend(side)) for side in (left, right)))


def update(vm: Machine, target: Value, source: Value) -> None:
    """`dict.update` with a mapping, or with an iterable of pairs."""
    other = vm.look(source)
    if not isinstance(other, Table | Map) or is_set(other):
        vm.for_each(source, lambda pair: vm.set_item(target, *vm.unpack(pair, 2)))
        return
    mine = vm.look(target)
    if not isinstance(mine, Table | Map):
        raise Unsupported("updating this kind of value")
    if isinstance(mine, Table) and not mine.entries:
        vm.change(target, replace(vm.copy_of(source, other), cls=mine.cls, default=mine.default))  # type: ignore[type-var]
    elif isinstance(other, Map) or (isinstance(mine, Map) and not other.ordered):
        vm.change(target, mappings.updated(*both_general(vm, mine, other)))
    else:
        for entry in other.entries:
            vm.merged(lambda: put(vm, target, entry.key, entry.value) if vm.branch(entry.guard) else None)  # noqa: B023
        if not other.ordered and isinstance(result := vm.look(target), Table):
            vm.change(target, replace(result, ordered=False))


def spread(vm: Machine, target: Value, source: Value) -> None:
    """`**source` in a dict display, which unlike `update` takes no pairs."""
    if not isinstance(other := vm.look(source), Table | Map) or is_set(other):
        plain = other == NONE or is_set(other) or isinstance(other, Items | Seq)
        raise Raised(TypeError) if plain else Unsupported("`**` of a value that may not be a dict")
    update(vm, target, source)


def as_keywords(vm: Machine, mapping: Value) -> dict[str, Value]:
    data = vm.look(mapping)
    if not isinstance(data, Table) or not all(isinstance(getattr(e.key, "value", None), str) for e in data.entries):
        raise Unsupported("`**` of a dict whose keys are not known")
    return {entry.key.value: entry.value for entry in data.entries if vm.branch(entry.guard)}  # type: ignore[attr-defined]


def as_set(vm: Machine, iterable: Value, cls: type = set) -> Table | Map:
    """The data of `set(iterable)`."""
    iterable = vm.pick(iterable)
    data = vm.look(iterable.target if isinstance(iterable, DictView) and iterable.what == "keys" else iterable)
    if isinstance(data, Map):
        return Map(data.key_type, replace(data.part, item=NONE), cls, wide=data.wide)
    if isinstance(data, Table):
        return Table(tuple(Entry(entry.guard, entry.key) for entry in data.entries), cls, ordered=False)
    items = vm.listing(iterable)
    if isinstance(items, Seq):
        return mappings.set_of(items, vm.text, cls)
    built = Table(cls=cls, ordered=False)
    for item in vm.unpack(items):
        key = _at_key(vm, built, item)[1]
        built = replace(built, entries=(*built.entries, Entry(~t.any_of(_matches(vm, built, key)), key)))
    return built


_MEMBERSHIP: dict[str, Callable[[Term, Term], Term]] = {
    "or": Term.__or__,
    "and": Term.__and__,
    "sub": lambda left, right: left & ~right,
    "xor": lambda left, right: ~t.equal(left, right),
}


def set_operation(vm: Machine, name: str, left: Table | Map, right: Table | Map) -> Table | Map:
    if name not in _MEMBERSHIP:
        raise Raised(TypeError)
    member = _MEMBERSHIP[name]
    if isinstance(left, Table) and isinstance(right, Table):
        mine = (Entry(e.guard & member(t.TRUE, t.any_of(_matches(vm, right, e.key))), e.key) for e in left.entries)
        new = (
            Entry(e.guard & ~t.any_of(_matches(vm, left, e.key)) & member(t.FALSE, t.TRUE), e.key)
            for e in right.entries
        )
        if name == "and":
            # Which of two equal keys an intersection keeps is not defined, so they must be of one type.
            mappings.key_type_of(left, right)
        return Table(tuple(entry for entry in (*mine, *new) if entry.guard is not t.FALSE), left.cls, ordered=False)
    one, other = both_general(vm, left, right)
    if name == "or":
        return mappings.updated(one, other)
    return mappings.combined(one, other, lambda x, y: replace(x, present=member(x.present, y.present)))


def is_subset(vm: Machine, left: Table | Map, right: Table | Map) -> Term:
    return ~nonempty(set_operation(vm, "sub", left, right))


def nonempty(data: Table | Map) -> Term:
    if isinstance(data, Table):
        return t.any_of(entry.guard for entry in data.entries)
    slot = data.part.opened()
    return t.exists(slot.variables, slot.present)


def size(vm: Machine, data: Table | Map) -> Term:
    if isinstance(data, Table):
        return t.count(entry.guard for entry in data.entries)
    return vm.sums.over(data.part.opened(), t.ONE)


def counter_operation(vm: Machine, name: str, left: Table | Map, right: Table | Map, positive: bool = True) -> Map:
    """Counter arithmetic. The operators keep only positive counts; `update` and `subtract` keep all."""

    def at_key(x: Part, y: Part) -> Part:
        one, other = mappings.count_at(x), mappings.count_at(y)
        if {scalars.class_of(one), scalars.class_of(other)} != {int}:
            raise Unsupported("a Counter whose counts are not integers")
        if name in ("or", "and"):
            count = choose(scalars.less(one, other), *((other, one) if name == "or" else (one, other)))
        else:
            count = scalars.arithmetic(name, one, other)
        present = (x.present | y.present) & (scalars.less(Const(0), count) if positive else t.TRUE)
        return replace(x, present=present, item=count, rank=mappings.appended_rank(x, y.rank))

    if name not in ("add", "sub", "or", "and"):
        raise Raised(TypeError)
    return replace(mappings.combined(*both_general(vm, left, right), at_key), cls=Counter)
