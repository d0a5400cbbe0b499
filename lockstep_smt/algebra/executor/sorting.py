"""`sorted`, `min` and `max`. Sorting puts each slot's key before its old rank, which is just what stability means."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from lockstep_smt.algebra.executor import classes, keys, lists, operators, scalars
from lockstep_smt.algebra.executor.inputs import Inputs
from lockstep_smt.algebra.executor.signals import DeadPath, Raised, Unsupported
from lockstep_smt.algebra.executor.values import NONE, Alt, Const, Items, Obj, Part, Rank, Seq, Value
from lockstep_smt.model import types
from lockstep_smt.smt import terms as t

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.machine import Machine


def _key_of(vm: Machine, key: Value, item: Value) -> Value:
    return item if key == NONE else vm.merged(lambda: vm.call(key, [item]))


def _rank_of(key: Value) -> tuple[object, Rank]:
    """The key's shape, which keys must share to be comparable, and numbers in the same order."""
    if isinstance(key, Alt):
        ranks = [(guard, *_rank_of(option)) for guard, option in key.options]
        _, shape, rank = ranks[-1]
        for guard, other_shape, other in ranks[-2::-1]:
            if other_shape != shape:
                raise Unsupported("sorting by keys that may not be comparable")
            rank = scalars.rank_ite(guard, other, rank)
        return shape, rank
    if isinstance(key, Obj):
        shape, rank = _rank_of(operators.comparison_key(key))
        return (key.cls, shape), rank
    classes.require_default(
        type(key.value) if isinstance(key, Const) else getattr(key, "cls", object), "__lt__", "__gt__", "__eq__"
    )
    if isinstance(key, Items):
        parts = list(map(_rank_of, key.items))
        return (key.cls is list, *(shape for shape, _ in parts)), tuple(term for _, rank in parts for term in rank)
    if scalars.class_of(key) is None or (sort := scalars.common_sort(key)) not in ("Int", "Real"):
        raise Unsupported("sorting by keys that may not be comparable")
    return scalars.family(key), scalars.rank(key, sort)


def _slot_key(vm: Machine, key: Value, slot: Part) -> tuple[object, Rank]:
    with vm.assuming(slot.present, slot.variables):
        outcomes = vm.explore(lambda: vm.freeze(_key_of(vm, key, vm.item_of_list(slot.item))))
    if not outcomes:
        raise Unsupported("a sort key that cannot be worked out")
    if len(outcomes) > 1 or outcomes[0].kind is not None or outcomes[0].writes:
        raise Unsupported("a sort key that raises or changes something")
    return _rank_of(outcomes[0].value)


def _order_of(vm: Machine, key: Value, sequence: Seq) -> Rank | None:
    """The key of one standard item. Two sorts with the same terms here sort in the same way."""
    recorded = len(vm.failures)
    try:
        type_ = types.one_of(*(keys.type_of(part.item) for part in sequence.parts))
        item = vm.standard_items.setdefault(type_, Inputs(vm.text).value(type_, "item"))
        rank = _slot_key(vm, key, Part(None, (), t.TRUE, item, ()))[1]
    except (Unsupported, DeadPath):
        rank = None
    complete = len(vm.failures) == recorded
    del vm.failures[recorded:]
    return rank if complete else None


def _never_tie(vm: Machine, slot: Part, key: Rank) -> bool:
    """Asked only where the earlier order is itself defined by axioms, as that of a dict that a loop filled."""
    if not any(term.op == "apply" and term.payload.axioms for term in t.subterms(slot.rank)):
        return False
    other = slot.opened()
    theirs = tuple(map(t.Substitution(dict(zip(slot.variables, other.variables, strict=True))), key))
    tied = slot.present & other.present & scalars.ranks_equal(key, theirs)
    same = t.all_of(map(t.equal, slot.variables, other.variables))
    return vm.proves("Can two items tie on the sort key?", t.implies(tied, same))


def _sorted(vm: Machine, sequence: Seq, key: Value, descending: bool, with_order: bool = True) -> Seq:
    def directed(rank: Rank) -> Rank:
        return tuple(map(t.negated, rank)) if descending else rank

    slots = [part.opened() for part in sequence.parts]
    ranks = [_slot_key(vm, key, slot) for slot in slots]
    if len({shape for shape, _ in ranks}) > 1:
        raise Unsupported("sorting by keys that may not be comparable")
    no_ties = sequence.distinct and key == NONE
    without_ties = no_ties or (len(slots) == 1 and _never_tie(vm, slots[0], ranks[0][1]))
    parts = tuple(
        replace(slot, rank=directed(rank) + (() if without_ties else slot.rank))
        for slot, (_, rank) in zip(slots, ranks, strict=True)
    )
    order = _order_of(vm, key, sequence) if with_order and parts else None
    order, wide = order and directed(order), sequence.wide
    if wide is not None and order and wide.order == order and isinstance(wide.uncut, Seq):
        wide = replace(wide, uncut=_sorted(vm, wide.uncut, key, descending))
    else:
        wide = None
    return Seq(parts, list, sequence.length, None, order or None, no_ties, wide)


def sort(vm: Machine, iterable: Value, /, *, key: Value = NONE, reverse: Value = NONE) -> Value:
    """The data of the sorted list."""
    data, descending, key = vm.listing(iterable), vm.holds(reverse), vm.pick(key)
    if isinstance(data, Seq) or (vm.lists and not vm.bounded):
        return _sorted(vm, lists.general(vm, data), key, descending)
    ordered: list[tuple[Value, Value]] = []
    keyed = [(_key_of(vm, key, item), item) for item in vm.unpack(data)]
    # Only under a total order does the result not depend on which pairs Python's sort compares.
    if len(keyed) > 2 and not vm.bounded and len({_rank_of(vm.freeze(own))[0] for own, _ in keyed}) > 1:
        raise Unsupported("sorting by keys that may not be comparable")
    for own, item in keyed:
        place = len(ordered)
        while place and vm.holds(vm.compare("gt" if descending else "lt", own, ordered[place - 1][0])):
            place -= 1
        ordered.insert(place, (own, item))
    return Items(tuple(item for _, item in ordered))


def extreme(vm: Machine, largest: bool, arguments: Sequence[Value], key: Value, default: Value | None) -> Value:
    """Of equal keys the first wins, for `max` as for `min`."""
    data, key = vm.listing(arguments[0]) if len(arguments) == 1 else Items(tuple(arguments)), vm.pick(key)
    if not vm.holds(data):
        if default is None:
            raise Raised(ValueError)
        return default
    if isinstance(data, Seq):
        return lists.first_item(vm, _sorted(vm, data, key, largest, with_order=False))
    first, *rest = (Items((_key_of(vm, key, item), item), tuple) for item in vm.unpack(data))
    best: Value = first

    def better(held: Value, other: Items) -> Value:
        wins = vm.compare("gt" if largest else "lt", other.items[0], vm.item(held, Const(0)))
        return other if vm.holds(wins) else held

    for other in rest:
        best = vm.merged(functools.partial(better, best, other))
    return vm.item(best, Const(1))
