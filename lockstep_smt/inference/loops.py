"""Loops of unknown length: what they change is blurred until it is stable."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable
from dataclasses import replace
from enum import Enum
from typing import TYPE_CHECKING

from lockstep_smt.inference import operations
from lockstep_smt.inference.unknowns import Many, Open, Unknown, parts_of, type_of
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term
from lockstep_smt.symbolic.callables import DictView
from lockstep_smt.symbolic.signals import Unsupported
from lockstep_smt.symbolic.values import NONE, Const, Items, Obj, Ref, Sym, Table, Value, is_set, options_of

if TYPE_CHECKING:
    from lockstep_smt.inference.machine import NodeMachine

_MOST_ROUNDS = 5
_LONGEST_UNROLLED = 40


def nothing(_: object) -> None:
    return None


def known_entries(vm: NodeMachine, iterable: Value) -> list[tuple[Term, Value]] | None:
    what = iterable.what if isinstance(iterable, DictView) else "keys"
    data = vm.peek(iterable.target if isinstance(iterable, DictView) else iterable)
    if isinstance(data, Items):
        return [(t.TRUE, item) for item in data.items]
    if isinstance(data, Table):
        return [
            (e.guard, {"keys": e.key, "values": e.value}.get(what) or Items((e.key, e.value), tuple))
            for e in data.entries
        ]
    raw = getattr(data, "value", None)
    if isinstance(data, Const) and (type(raw) is range or (isinstance(raw, type) and issubclass(raw, Enum))):
        return [(t.TRUE, Const(item)) for item in data.value] if len(data.value) <= _LONGEST_UNROLLED else None
    return None


def repeat(vm: NodeMachine, iteration: Callable[[], object]) -> None:
    """Any number of iterations. What they change is blurred until one more iteration adds nothing to it."""
    outer, vm.repeat_started = vm.repeat_started, vm.once(lambda: vm.clock)
    try:
        _until_stable(vm, iteration)
    finally:
        vm.repeat_started = outer


def _until_stable(vm: NodeMachine, iteration: Callable[[], object]) -> None:
    shapes: dict[Ref, Hashable] = {}
    for _ in range(_MOST_ROUNDS):
        started = vm.once(lambda: vm.clock)
        outcomes = vm.explore(lambda: nothing(iteration()) if vm.branch(vm.maybe()) else None)
        written = (ref for outcome in outcomes if outcome.kind is None for ref in outcome.writes)
        before = {ref: ref.data for ref in written if ref.born <= started}
        vm.resume(outcomes)
        for ref, old in before.items():
            vm.write(ref, _blurred(vm, ref.data, old))
        now = {**shapes, **{ref: _shape(ref.data) for ref in before}}
        if now == shapes:
            return
        shapes = now
    raise Unsupported("a loop whose effects keep growing")


def _shape(value: Value) -> Hashable:
    """The constants and kinds of thing in the value, apart for each key, field or place that it has."""
    places: dict[Hashable, list[Value]] = {}
    for _, option in options_of(value):
        known = option.known if isinstance(option, Open) else option
        if isinstance(known, Table):
            parts: Iterable[tuple[Hashable, Value]] = ((_shape(entry.key), entry.value) for entry in known.entries)
        else:
            parts = known.fields if isinstance(known, Obj) else enumerate(getattr(known, "items", ()))
        for place, part in parts:
            places.setdefault(place, []).append(part)
    inner = frozenset((place, frozenset(map(_traits, parts))) for place, parts in places.items())
    return _traits(value), inner


def _traits(value: Value) -> Hashable:
    return frozenset(map(_trait, parts_of(value)))


def _trait(part: Value) -> Hashable:
    if isinstance(part, Unknown):
        return part.aliases, bool(part.lost), part.fresh
    return part if isinstance(part, Const) else getattr(part, "kind", "")


def _is_collection(data: Value) -> bool:
    return is_set(data) or (isinstance(data, Items | Many) and data.cls is not tuple)


def _blurred(vm: NodeMachine, new: Value, old: Value) -> Value:
    """The value with its guards made independent, as different iterations may each contribute a part."""
    if new is old:
        return new
    options = [option for _, option in options_of(new)]
    if all(map(_is_collection, options)):
        entries = {item: None for option in options for _, item in operations.entries_of(vm, option)}
        distinct = {(type(item), _shape(item)): _blurred_scalar(vm, item) for item in entries}
        cls = set if is_set(options[0]) else getattr(options[0], "cls", list)
        return Many(tuple((vm.maybe(), item) for item in distinct.values()), cls)
    blurred: dict[Hashable, Value] = {}
    for option in options:
        value = _blurred_option(vm, option, old)
        if isinstance(value, Unknown) and not value.aliases and not value.echo:
            blurred.setdefault((value.type, _shape(value)), value)
        else:
            blurred.setdefault(value if isinstance(value, Const) else id(value), value)
    return operations.one_among(vm, list(blurred.values()))


def _blurred_option(vm: NodeMachine, option: Value, old: Value) -> Value:
    match option:
        case Open(known, rest):
            return Open(_blurred_table(vm, known, old), rest)
        case Table():
            return _blurred_table(vm, option, old)
        case Obj(cls, fields):
            was = dict(old.fields) if isinstance(old, Obj) else {}
            return Obj(cls, tuple((name, _blurred(vm, item, was.get(name, NONE))) for name, item in fields))
    return _blurred_scalar(vm, option)


def _blurred_table(vm: NodeMachine, table: Table, old: Value) -> Table:
    before = [option.known if isinstance(option, Open) else option for _, option in options_of(old)]
    was = {entry.key: entry for known in before if isinstance(known, Table) for entry in known.entries}
    entries = []
    for entry in table.entries:
        if entry != was.get(entry.key):
            guard = entry.guard if entry.guard is t.TRUE else vm.maybe()
            entry = replace(entry, guard=guard, value=_blurred(vm, entry.value, NONE))
        entries.append(entry)
    return replace(table, entries=tuple(entries))


def _blurred_scalar(vm: NodeMachine, value: Value) -> Value:
    """Numbers change at every iteration. Text that does is caught by the limit on rounds."""
    if isinstance(value, Sym) or (isinstance(value, Const) and type(value.value) in (int, float)):
        return Unknown(type_of(value))
    return replace(value, nonnegative=False) if isinstance(value, Unknown) and value.nonnegative else value
