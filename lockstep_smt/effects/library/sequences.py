"""Lists, tuples, deques and iterators."""

from __future__ import annotations

import collections
import itertools
import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.events import ChangeKind
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.values import (
    BOTTOM,
    NONE,
    NOTHING,
    Opaque,
    Ref,
    Value,
    constant,
    deps_of,
    opaque,
    value_of,
)
from lockstep_smt.effects.library import rows
from lockstep_smt.effects.library.rules import needed, only, rule
from lockstep_smt.effects.python import changes, conditions, containers, subscripts
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.iteration import (
    Iteration,
    elements,
    item_of_this_iteration,
    iterate,
    lazy,
    new_sequence,
)
from lockstep_smt.effects.python.lookups import field, lookup
from lockstep_smt.effects.python.loops import for_each, repeat
from lockstep_smt.effects.python.reading import inspect

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_LONGEST_LISTED_RANGE = 64
_MUTABLE = ("builtins.list", "collections.deque")


def _methods(names: str) -> list[str]:
    return [f"{cls}.{{{names}}}" for cls in _MUTABLE]


rule("builtins.list")(lambda vm, args: containers.sequence_of(vm, list, args.get(0)))
rule("builtins.tuple")(lambda vm, args: containers.sequence_of(vm, tuple, args.get(0)))
rule(*_methods("copy"))(lambda vm, args: containers.copy_of(vm, args.positional[0]))


@rule("collections.deque")
def _deque(vm: Machine, args: Args) -> Value:
    built = containers.sequence_of(vm, collections.deque, args.get(0, "iterable"))
    if args.get(1, "maxlen") is not None:
        changes.set_field(vm, built, "maxlen", needed(args, 1, "maxlen"))
        changes.remove(vm, built, opaque(int, iterate(vm, built).order | needed(args, 1, "maxlen").deps))
    return built


def _may_drop(vm: Machine, receiver: Value) -> None:
    """A deque with a greatest length loses its oldest items."""
    bounded = [
        ref
        for ref in receiver.refs
        if ref.obj.cls is collections.deque
        and (
            getattr(ref.obj.real, "maxlen", 0) is not None
            if ref.obj.kind != "made"
            else "maxlen" in vm.open(ref.obj)[1].fields
        )
    ]
    if bounded:
        changes.remove(vm, receiver, opaque(int, iterate(vm, receiver).order))


@rule(*_methods("append"))
def _append(vm: Machine, args: Args) -> Value:
    changes.append(vm, args.positional[0], needed(args, 1))
    _may_drop(vm, args.positional[0])
    return NONE


@rule(*_methods("extend,__init__"))
def _extend(vm: Machine, args: Args) -> Value:
    if args.get(1) is not None:
        containers.extend(vm, args.positional[0], needed(args, 1))
        _may_drop(vm, args.positional[0])
    return NONE


def reorder(vm: Machine, receiver: Value, deps: int = 0, kind: ChangeKind = "reorders") -> None:
    def edit(_: Obj, cell: Cell) -> Cell:
        return cell._replace(shuffled=True, order=cell.order | deps, base=changes.loosened(vm, cell).base)

    changes.change(vm, receiver, kind, edit)


@rule(*_methods("insert,appendleft"))
def _insert(vm: Machine, args: Args) -> Value:
    changes.append(vm, args.positional[0], args.positional[-1])
    reorder(vm, args.positional[0], deps_of(*args.positional[1:-1]), "appends")
    _may_drop(vm, args.positional[0])
    return NONE


@rule(*_methods("reverse,rotate"))
def _reverse(vm: Machine, args: Args) -> Value:
    reorder(vm, args.positional[0], deps_of(*args.positional[1:]))
    return NONE


def _pop_at(vm: Machine, receiver: Value, place: Value) -> Value:
    item = subscripts.plain_item(vm, receiver, place)
    changes.remove(vm, receiver, opaque(int, place.deps | iterate(vm, receiver).order))
    return item


rule(*_methods("pop"))(lambda vm, args: _pop_at(vm, args.positional[0], args.get(1) or constant(-1)))
rule("collections.deque.popleft")(lambda vm, args: _pop_at(vm, args.positional[0], constant(0)))


@rule(*_methods("remove"))
def _remove(vm: Machine, args: Args) -> Value:
    present = conditions.contains(vm, needed(args, 1), args.positional[0])
    vm.may_fail(present.deps)
    changes.remove(vm, args.positional[0], opaque(int, present.deps))
    return NONE


@rule(*_methods("clear"), "builtins.{dict.clear,set.clear}", "untyped.clear")
def _clear(vm: Machine, args: Args) -> Value:
    changes.clear(vm, args.positional[0])
    return NONE


@rule(*_methods("index"), "builtins.tuple.index", "untyped.index")
def _index(vm: Machine, args: Args) -> Value:
    vm.may_fail(deps := inspect(vm, *args.values(), mode="compared").deps)
    return value_of(Opaque(int, None, True), deps)


@rule(*_methods("count"), "builtins.tuple.count", "untyped.count")
def _count(vm: Machine, args: Args) -> Value:
    held, found = elements(vm, args.positional[0]._replace(order=0))
    return value_of(Opaque(int, None, True), inspect(vm, held, *args.values()[1:], mode="compared").deps | found.shape)


@rule(*_methods("__getitem__"), "builtins.{tuple.__getitem__,dict.__getitem__}")
def _get(vm: Machine, args: Args) -> Value:
    return subscripts.plain_item(vm, args.positional[0], needed(args, 1))


@rule(*_methods("__setitem__,__delitem__"), "builtins.dict.{__setitem__,__delitem__}")
def _set(vm: Machine, args: Args) -> Value:
    subscripts.plain_store(vm, args.positional[0], needed(args, 1), args.get(2))
    return NONE


def _parts(vm: Machine, iterator: Value) -> list[Value]:
    return [field(vm, iterator, key) for key in vm.open(iterator.refs[0].obj)[1].fields if type(key) is int]


@rule("builtins.range")
def _range(vm: Machine, args: Args) -> Value:
    bounds, deps = [value.constant for value in args.positional], deps_of(*args.positional)
    if (
        all(type(bound) is int for bound in bounds)
        and bounds[2:] != [0]
        and len(range(*bounds)) <= _LONGEST_LISTED_RANGE
    ):
        return new_sequence(vm, tuple, *map(constant, range(*bounds))).on(deps)
    deps |= inspect(vm, *args.positional).deps
    number = value_of(Opaque(int, None, len(bounds) == 1), deps)
    return vm.new(tuple, Cell(rest=number, shape=deps, role="index"))


def _listed(found: Iteration) -> bool:
    return found.entries is not None and not any(entry.may_be_absent for entry in found.entries)


def _enumerated(vm: Machine, iterator: Value, at_once: bool) -> Iteration:
    items, start = _parts(vm, iterator)
    found = iterate(vm, items, at_once)

    def item(tag: Hashable) -> Value:
        signed = type(start.constant) is int and start.constant >= 0
        place = item_of_this_iteration(vm, value_of(Opaque(int, None, signed)), "index", tag)
        return new_sequence(vm, tuple, place.on(found.order | found.shape | start.deps), found.item(tag))

    known = _listed(found) and type(start.constant) is int
    entries = (
        [new_sequence(vm, tuple, constant(n), each) for n, each in enumerate(found.entries or (), start.constant)]
        if known
        else None
    )
    return replace(found, entries=entries, item=item, role="pair")


rule("builtins.enumerate")(
    lambda vm, args: lazy(vm, _enumerated, needed(args, 0, "iterable"), args.get(1, "start") or constant(0))
)


def _zipped(vm: Machine, iterator: Value, at_once: bool) -> Iteration:
    found = [iterate(vm, part, at_once) for part in _parts(vm, iterator)]
    shape = order = 0
    for each in found:
        shape, order = shape | each.shape, order | each.order
    # The keys and the values of one dict stay together in any order.
    mixed = (
        0
        if len({each.order for each in found}) == 1
        and order & vm.names.mask("state", "order") == order
        and _are_views(vm, iterator)
        else order
    )

    def item(tag: Hashable) -> Value:
        return new_sequence(vm, tuple, *(each.item((tag, place)).on(mixed) for place, each in enumerate(found)))

    rows_ = zip(*(each.entries or () for each in found), strict=False) if all(map(_listed, found)) else None
    entries = None if rows_ is None else [new_sequence(vm, tuple, *row) for row in rows_]
    sources = {obj: cell for each in found for obj, cell in each.sources.items()}
    return Iteration(
        entries,
        item,
        shape | mixed,
        order,
        "pair" if found and found[0].role in ("distinct", "index") else "item",
        sources=sources,
    )


def _are_views(vm: Machine, iterator: Value) -> bool:
    parts = _parts(vm, iterator)
    views = all(type(part.only) is Ref and part.only.obj.cls is collections.abc.KeysView for part in parts)
    return views and len({field(vm, part, 0) for part in parts}) == 1


@rule("builtins.zip", flexible=True)
def _zip(vm: Machine, args: Args) -> Value:
    if args.spread:
        return rows.holding(vm, *rows.looked_at(vm, args))
    return lazy(vm, _zipped, *args.positional)


def _collected(vm: Machine, fill: Callable[[Value], object]) -> Iteration:
    fill(results := new_sequence(vm, list))
    return Iteration([], lambda _: BOTTOM) if vm.ended else iterate(vm, results)


def _mapped(vm: Machine, iterator: Value, at_once: bool) -> Iteration:
    function, rows_ = _parts(vm, iterator)
    if not at_once:
        vm.escape(function)

    def apply(results: Value, row: Value) -> None:
        value = vm.call(function, given(*(iterate(vm, row).entries or ())))
        if value.options:
            changes.append(vm, results, value)

    return _collected(vm, lambda results: for_each(vm, rows_, lambda row: apply(results, row)))


rule("builtins.map")(lambda vm, args: lazy(vm, _mapped, needed(args, 0), lazy(vm, _zipped, *args.positional[1:])))


def _filtered(vm: Machine, iterator: Value, at_once: bool) -> Iteration:
    function, items = _parts(vm, iterator)
    if not at_once:
        vm.escape(function)

    def keep(results: Value, item: Value) -> None:
        test = item if function.only == NOTHING else vm.call(function, given(item))
        conditions.branch(vm, test, lambda: changes.append(vm, results, vm.here(item)), lambda: None)

    return _collected(vm, lambda results: for_each(vm, items, lambda item: keep(results, item)))


rule("builtins.filter")(lambda vm, args: lazy(vm, _filtered, needed(args, 0), needed(args, 1)))


def _chained(vm: Machine, iterator: Value, at_once: bool) -> Iteration:
    [groups] = _parts(vm, iterator)
    return _collected(vm, lambda results: for_each(vm, groups, lambda group: containers.extend(vm, results, group)))


@rule("itertools.chain", flexible=True)
def _chain(vm: Machine, args: Args) -> Value:
    groups = new_sequence(vm, list, *args.positional)
    for spread in args.spread:
        containers.extend(vm, groups, spread)
    return lazy(vm, _chained, groups)


rule("itertools.chain.from_iterable")(lambda vm, args: lazy(vm, _chained, needed(args, 1)))


def _as_is(vm: Machine, iterator: Value, at_once: bool) -> Iteration:
    return iterate(vm, _parts(vm, iterator)[0], at_once)


def iterator_over(vm: Machine, items: Value) -> Value:
    return lazy(vm, _as_is, items)


def _backwards(vm: Machine, iterator: Value, at_once: bool) -> Iteration:
    found = _as_is(vm, iterator, at_once)
    return replace(found, entries=found.entries and found.entries[::-1])


def _some(vm: Machine, iterator: Value, at_once: bool) -> Iteration:
    found, deps = _as_is(vm, iterator, at_once), deps_of(*_parts(vm, iterator)[1:])
    deps |= found.order
    return replace(
        found, entries=None, shape=found.shape | deps, item=lambda tag: found.item(tag).on(deps), handles=frozenset()
    )


rule("builtins.reversed")(lambda vm, args: lazy(vm, _backwards, needed(args, 0)))
rule("itertools.islice")(lambda vm, args: lazy(vm, _some, *args.positional))


@rule("builtins.iter", "builtins.aiter")
def _iter(vm: Machine, args: Args) -> Value:
    only(args, 2)
    return lazy(vm, _as_is, needed(args, 0)) if len(args.positional) < 2 else lazy(vm, _until, *args.positional)


def _until(vm: Machine, iterator: Value, at_once: bool) -> Iteration:
    """What a function gives, until it gives the sentinel."""
    (function, sentinel), items = _parts(vm, iterator), new_sequence(vm, list)
    if not at_once:
        vm.escape(function)
    repeat(vm, lambda: changes.append(vm, items, vm.call(function, Args())))
    return iterate(vm, items.on(inspect(vm, items, sentinel, mode="compared").deps))


def _counts_up(counter: object) -> bool:
    return re.fullmatch(r"count\(-?\d+(, [1-9]\d*)?\)", repr(counter)) is not None


@rule("builtins.next", "builtins.anext", "collections.abc.Iterator.{__next__,__anext__}")
def _next(vm: Machine, args: Args) -> Value:
    """A generator expression that is written in the call has been read as a list."""

    def one(part: Value) -> Value:
        if type(part.only) is Ref and type(counter := part.only.obj.real) is itertools.count and _counts_up(counter):
            number = opaque(int, vm.call_method(part, "__next__", Args()).deps)
            return item_of_this_iteration(vm, number, "index", vm.site()) if vm.context.loops else number
        if part.refs and part.refs[0].obj.cls not in (Iterator, list):
            return vm.join(vm.call_method(part, "__next__", Args()), args.get(1) or BOTTOM)
        items = containers.sequence_of(
            vm, list, part if part.refs and part.refs[0].obj.cls is list else lazy(vm, _once, part)
        )
        found = lookup(vm, items, constant(0))
        if args.get(1) is None:
            vm.may_fail(found.deps if found.may_be_absent else 0)
        return conditions.or_default(vm, found, args.get(1) or BOTTOM)

    return vm.each(needed(args, 0), lambda atom: type(atom) is Ref and id(atom.obj.cls), one)


def _once(vm: Machine, iterator: Value, at_once: bool) -> Iteration:
    return iterate(vm, _parts(vm, iterator)[0], False)
