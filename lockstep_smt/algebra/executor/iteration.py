"""Iterate over a value: item by item if its shape is known, and by a loop rule if it can be of any size."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import replace
from enum import Enum
from typing import TYPE_CHECKING

from lockstep_smt.algebra.executor import classes, lists, loops, mappings, methods
from lockstep_smt.algebra.executor.access import ANY_VALUE
from lockstep_smt.algebra.executor.callables import DictView, Iterator, Visitor
from lockstep_smt.algebra.executor.signals import Raised, Unsupported
from lockstep_smt.algebra.executor.values import (
    NONE,
    Alt,
    Const,
    Items,
    Map,
    Opaque,
    Ref,
    Seq,
    Sym,
    Table,
    Value,
    is_set,
)
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.machine import Machine

_LONGEST_UNROLLED = 200
Guarded = list[tuple[Term, Value]]


def _contents(vm: Machine, iterable: Value) -> tuple[Value, Guarded | Seq]:
    """The object whose items these are, and the items."""
    what = "keys"
    if isinstance(iterable, DictView):
        what, iterable = iterable.what, vm.pick(iterable.target)
    data = vm.look(iterable)
    if isinstance(data, Table) and not ((data.ordered and not is_set(data)) or vm.bounded or len(data.entries) < 2):
        frozen = vm.freeze(data) if what == "keys" else vm.lend(data)
        data = mappings.as_map(frozen, mappings.key_type_of(frozen), vm.text)
    match data:
        case Items(items, cls):
            classes.require_default(cls, "__iter__")
            return iterable, [(t.TRUE, item) for item in items]
        case Table(entries):
            shown = (
                (e.guard, {"keys": e.key, "values": e.value, "items": Items((e.key, e.value), tuple)}) for e in entries
            )
            return iterable, [(guard, forms[what]) for guard, forms in shown]
        case Seq():
            return iterable, data
        case Map():
            if isinstance(iterable, Ref) and what != "keys":
                vm.note_iteration(iterable)
            return iterable, mappings.listed(vm, data, vm.text, what)
        case Sym(cls) if cls is str and not vm.bounded:
            return iterable, methods.pieces_of(vm, data, "character")
        case Const(raw) if type(raw) in (str, range) or (isinstance(raw, type) and issubclass(raw, Enum)):
            if len(raw) <= _LONGEST_UNROLLED:
                return iterable, [(t.TRUE, Const(item)) for item in raw]
    if data == NONE:
        raise Raised(TypeError)
    raise Unsupported(ANY_VALUE if isinstance(data, Opaque) else "iterating over this kind of value")


def for_each(vm: Machine, iterable: Value, visit: Visitor) -> None:
    if isinstance(iterable, Iterator):
        if iterable.unused.data is not NONE or (vm.bound and iterable.unused.born <= vm.loop_started):
            raise Unsupported("using an iterator twice")
        vm.write(iterable.unused, Const(False))
        iterable.each(visit)
        return
    owner, contents = _contents(vm, iterable)
    before = owner.data if isinstance(owner, Ref) else None

    def visit_unchanged(item: Value) -> None:
        with vm.watching() as accesses:
            visit(item)
        if not isinstance(owner, Ref) or owner.data is before:
            return
        # Taking a key out and putting it back leaves the same keys, but not the same iteration.
        by_key = owner not in accesses.removed_from and None not in accesses.keys.get(owner, [None])
        if not (by_key and _has_same_keys(iterable, before, owner.data)):
            raise Unsupported("changing a container while iterating over it")

    if isinstance(contents, Seq):
        loops.run_loop(vm, contents, visit_unchanged)
        return
    for guard, item in contents:
        vm.merged(lambda: visit_unchanged(item) if vm.branch(guard) else None)  # noqa: B023


def _has_same_keys(iterable: Value, before: Value | None, after: Value) -> bool:
    """A loop over a dict's keys may assign to them."""
    if getattr(iterable, "what", "keys") != "keys" or not (isinstance(before, Table) and isinstance(after, Table)):
        return False
    old, new = ([(entry.guard, entry.key) for entry in table.entries] for table in (before, after))
    return old == new and before.cls is dict and before.ordered and after.ordered


def guarded(each: Callable[[Visitor], object], sources: Sequence[Value]) -> Callable[[Visitor], object]:
    """Python fixes part of an iterator's state when it is made, so its sources must not change before it is used."""
    before = {ref: ref.data for source in sources for ref in _containers(source)}

    def checked(emit: Visitor) -> object:
        if any(ref.data is not data for ref, data in before.items()):
            raise Unsupported("changing a container while iterating over it")
        return each(emit)

    return checked


def _containers(iterable: Value) -> list[Ref]:
    if isinstance(iterable, Alt):
        return [ref for _, option in iterable.options for ref in _containers(option)]
    if isinstance(iterable, DictView):
        return _containers(iterable.target)
    return [iterable] if isinstance(iterable, Ref) else []


def listing(vm: Machine, iterable: Value) -> Value:
    if isinstance(iterable, Iterator):
        collected = vm.new(Items(()))
        vm.for_each(iterable, lambda item: lists.append(vm, collected, item))
        return vm.look(collected)
    contents = _contents(vm, iterable)[1]
    if isinstance(contents, Seq):
        return replace(contents, cls=list, grown=None)
    return Items(tuple(item for guard, item in contents if vm.branch(guard)))


def unpack(vm: Machine, iterable: Value, count: int | None) -> Sequence[Value]:
    known = lists.known_shape(vm, vm.listing(iterable))
    if known is None:
        raise Unsupported("unpacking a list of any length")
    if count is not None and len(known.items) != count:
        raise Raised(ValueError)
    return known.items
