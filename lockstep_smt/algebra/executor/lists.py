"""Lists and tuples as objects. Items become a Seq when they meet a list of any length."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lockstep_smt.algebra.executor import scalars, sequences
from lockstep_smt.algebra.executor.callables import Iterator
from lockstep_smt.algebra.executor.merging import choose
from lockstep_smt.algebra.executor.signals import Raised, Unsupported
from lockstep_smt.algebra.executor.values import NONE, Const, Items, Part, Seq, Value, integer
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.machine import Machine


def as_object(vm: Machine, data: Value, cls: type) -> Value:
    """List data as a new list, or as a tuple."""
    assert isinstance(data, Items | Seq)
    data = Items(data.items, cls) if isinstance(data, Items) else replace(data, cls=cls, grown=None)
    return vm.new(vm.shallow_copy(data)) if cls is list else vm.shallow_copy(data)


def general(vm: Machine, data: Value) -> Seq:
    frozen = vm.shallow_copy(vm.lend(data))
    assert isinstance(frozen, Items | Seq)
    return sequences.as_seq(frozen)


def joined(vm: Machine, left: Value, right: Value) -> Items | Seq:
    if isinstance(left, Items) and isinstance(right, Items):
        return Items(left.items + right.items, left.cls)
    if not isinstance(left, Items | Seq):
        raise Unsupported("adding to this kind of value as a list")
    added = general(vm, right)
    return replace(sequences.concatenate(general(vm, left), added), grown=(left, added))


def append(vm: Machine, target: Value, item: Value) -> None:
    """Appending does not count as reading the list, which lets a loop that only appends be summed up directly."""
    vm.change(target, joined(vm, vm.peek(target), Items((item,))))


def extend(vm: Machine, target: Value, iterable: Value) -> None:
    if isinstance(vm.pick(iterable), Iterator):
        vm.for_each(iterable, lambda item: append(vm, target, item))
    else:
        items = vm.listing(iterable)
        vm.change(target, joined(vm, vm.peek(target), items))


def replace_all(vm: Machine, target: Value, iterable: Value) -> None:
    items = vm.shallow_copy(vm.listing(iterable))
    if not isinstance(vm.look(target), Items | Seq):
        raise Unsupported("assigning to a slice of this kind of value")
    vm.change(target, items)


def known_shape(vm: Machine, data: Value) -> Items | None:
    """The list with its length and order decided on this path, unless it can be of any length."""
    if isinstance(data, Items):
        return data
    if not isinstance(data, Seq) or any(part.variables for part in data.parts):
        return None
    ordered: list[Part] = []
    for part in data.parts:
        if vm.branch(part.present):
            later = (
                place for place, other in enumerate(ordered) if vm.branch(scalars.ranks_before(part.rank, other.rank))
            )
            ordered.insert(next(later, len(ordered)), part)
    return Items(tuple(vm.item_of_list(part.item) for part in ordered), data.cls)


def _index(vm: Machine, key: Value, length: Term) -> Term:
    index = vm.look(key)
    if scalars.class_of(index) not in (int, bool):
        raise Raised(TypeError) if scalars.class_of(index) else Unsupported("an index that may not be an integer")
    term = scalars.lift(index, "Int")
    term = t.ite(t.less(term, t.ZERO), t.plus(term, length), term)
    if not vm.branch(t.at_most(t.ZERO, term) & t.less(term, length)):
        raise Raised(IndexError)
    return term


def _place(vm: Machine, data: Items, key: Value) -> int:
    index = _index(vm, key, t.integer(len(data.items)))
    return vm.decide([t.equal(index, t.integer(place)) for place in range(len(data.items))])


def item(vm: Machine, container: Value, key: Value) -> Value:
    data = vm.look(container)
    if (known := known_shape(vm, data)) is not None:
        return known.items[_place(vm, known, key)]
    assert isinstance(data, Seq)
    if data.indexed is None and (index := vm.look(key)) in (Const(0), Const(-1)):
        if not vm.branch(sequences.nonempty(data)):
            raise Raised(IndexError)
        return first_item(vm, data if index == Const(0) else sequences.reversed_seq(data))
    return vm.item_of_list(sequences.item_at(data, _index(vm, key, vm.sums.length(data))))


def first_item(vm: Machine, data: Seq) -> Value:
    return vm.item_of_list(sequences.first_slot(vm, sequences.as_one_part(data.parts), lambda _: t.TRUE).item)


def set_item(vm: Machine, container: Value, key: Value, value: Value) -> None:
    data = vm.look(container)
    if isinstance(data, Items):
        place = _place(vm, data, key)
        vm.change(container, Items((*data.items[:place], value, *data.items[place + 1 :]), data.cls))
        return
    assert isinstance(data, Seq)
    length, frozen = vm.sums.length(data), vm.lend(value)
    index = _index(vm, key, length)
    changed = sequences.by_index(length, lambda at: choose(t.equal(at, index), frozen, sequences.item_at(data, at)))
    vm.change(container, changed)


def pop(vm: Machine, container: Value, key: Value = Const(-1), /) -> Value:  # noqa: B008
    data = known_shape(vm, vm.look(container))
    if data is None:
        raise Unsupported("removing an item from a list of any length")
    place = _place(vm, data, key)
    vm.change(container, Items(data.items[:place] + data.items[place + 1 :]))
    return data.items[place]


def sliced(vm: Machine, data: Items | Seq, bounds: Sequence[Value]) -> Value:
    cls = list if data.cls is list else tuple
    start, stop, step = bounds
    if any(bound != NONE and scalars.class_of(bound) is not int for bound in bounds):
        raise Unsupported("a slice whose bounds may not be integers")
    if isinstance(data, Items) and all(isinstance(bound, Const) for bound in bounds) and step != Const(0):
        return as_object(vm, Items(data.items[slice(*(getattr(bound, "value", None) for bound in bounds))]), cls)
    sequence = general(vm, data)
    if (start, stop, step) == (NONE, NONE, Const(-1)):
        return as_object(vm, sequences.reversed_seq(sequence), cls)
    if step not in (NONE, Const(1)):
        raise Unsupported("a slice with a step, of a list of any length")
    from_start = start in (NONE, Const(0))
    if from_start and stop == NONE:
        return as_object(vm, sequence, cls)
    if sequence.indexed is not None:
        terms = (None if bound == NONE else scalars.lift(bound, "Int") for bound in (start, stop))
        return as_object(vm, sequences.window(sequence, *terms), cls)
    keep = stop if from_start else start if stop == NONE else NONE
    if isinstance(keep, Const) and keep.value and (keep.value > 0) == from_start:
        return as_object(vm, sequences.cut(vm, sequence, keep.value, vm.sums.length(sequence)), cls)
    raise Unsupported("this slice of a list of any length that was filtered or sorted")


def contains(vm: Machine, data: Items | Seq, wanted: Value) -> Term:
    frozen = vm.freeze(wanted)
    if isinstance(data, Items):
        return t.any_of(vm.equal(vm.freeze(item), frozen) for item in data.items)
    return sequences.some(data.parts, lambda slot: vm.equal(slot.item, frozen))


def index_of(vm: Machine, container: Value, wanted: Value, /) -> Value:
    data = known_shape(vm, vm.look(container))
    if data is None:
        raise Unsupported("searching a list of any length for an index")
    for place, candidate in enumerate(data.items):
        if vm.holds(vm.compare("eq", candidate, wanted)):
            return Const(place)
    raise Raised(ValueError)


def count_of(vm: Machine, container: Value, wanted: Value, /) -> Value:
    data, frozen = vm.pick(vm.freeze(container)), vm.freeze(wanted)
    assert isinstance(data, Items | Seq)
    slots = map(Part.opened, sequences.as_seq(data).parts)
    return integer(t.total(vm.sums.over(slot, t.count([vm.equal(slot.item, frozen)])) for slot in slots))
