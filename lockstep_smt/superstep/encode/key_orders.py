"""Writes that leave equal values in any order, but whose order shows in a dict's keys or a set's items."""

from collections.abc import Callable, Iterator
from typing import Any

from lockstep_smt.flow import dag
from lockstep_smt.model import types
from lockstep_smt.model.graph import Channel, Write
from lockstep_smt.model.keys import Key
from lockstep_smt.model.templates import WriteBack
from lockstep_smt.model.values import to_source
from lockstep_smt.notation.formulas import is_plain
from lockstep_smt.superstep.encode.keyed_writes import Entries, clashing_keys
from lockstep_smt.superstep.encode.merging import Merging

_UNKNOWN = types.AnyType | types.Foreign


def _parts(type_: types.Type) -> Iterator[types.Type]:
    match type_:
        case types.ListOf(item) | types.SetOf(item) | types.DictOf(_, item):
            yield item
        case types.TupleOf(items):
            yield from items
        case types.Record(fields=fields):
            yield from (part for _, part in fields)
        case types.AnyType() | types.Foreign():
            yield types.ANY


def _has_order(type_: types.Type, nested: bool) -> bool:
    members = types.members_of(type_)
    if nested:
        return any(_has_order(part, False) or _has_order(part, True) for m in members for part in _parts(m))
    typed_dict = any(isinstance(member, types.Record) and member.kind == "typeddict" for member in members)
    return typed_dict or any(isinstance(member, types.DictOf | types.SetOf | _UNKNOWN) for member in members)


def may_show_order(channel: Channel, nested: bool) -> bool:
    """Whether there can be a dict or a set at the top of its value, or else inside it."""
    return _has_order(channel.held, nested)


def _spelt(write: Write) -> str | None:
    return to_source(write.value) if not write.opaque and is_plain(write.value) else None


def _reorders_keys(one: Entries, other: Entries) -> bool:
    first, second = one.values, other.values
    if not first or not second:
        return False
    if one.exact and other.exact:
        return list({**first, **second}) != list({**second, **first})
    return len({*first, *second}) > 1 or isinstance(next(iter(first)), Key)


def _is_empty(value: Any) -> bool:
    return type(value) in (list, set, frozenset, dict) and not value


def reordering(merging: Merging, commuting: list[int], nested: bool) -> list[int]:
    """For each write, the mask of those in `commuting` with which the order is not proved to be fixed."""
    channel, writes = merging.channel, list(merging.writes.values())
    if not any(commuting) or not may_show_order(channel, nested):
        return [0] * len(writes)
    spelt = [_spelt(write) for write in writes]
    reorders = _rule(merging, nested)
    # An Overwrite wins in any order, and the keys that a write-back sends back keep their places.
    adding = sum(
        1 << number
        for number, write in enumerate(writes)
        if channel.is_plain or not (write.overwrite or write.shape == WriteBack())
    )
    return [
        sum(
            1 << other
            for other in dag.bits(mask & adding & ~merging.same_formula[one] if adding >> one & 1 else 0)
            if (spelt[one] is None or spelt[one] != spelt[other]) and reorders(one, other)
        )
        for one, mask in enumerate(commuting)
    ]


def _rule(merging: Merging, nested: bool) -> Callable[[int, int], bool]:
    channel, writes = merging.channel, list(merging.writes.values())
    if (entries := merging.entries) is not None:
        if nested:
            masks = clashing_keys(entries, to_source)
            return lambda one, other: bool(masks[one] >> other & 1)
        return lambda one, other: _reorders_keys(entries[one], entries[other])
    if channel.is_plain:
        return lambda *_: True
    if channel.builtin.by_id:
        # Messages that commute are added once, removed or sent back, and none is rebuilt.
        return lambda one, other: not writes[one].opaque and not writes[other].opaque
    if channel.function is None or (nested and merging.only_reorders):
        return lambda one, other: not _is_empty(writes[one].value) and not _is_empty(writes[other].value)
    if nested:
        return lambda *_: True
    return lambda one, other: not merging.commutation.orders_keys(one, other)
