"""What iterating over a value gives."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterator, KeysView
from concurrent.futures import Future
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell, Role
from lockstep_smt.effects.domain.names import Obj, Site
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import BOTTOM, MISSING, Atom, Const, Opaque, Ref, Value, constant, value_of
from lockstep_smt.effects.python import changes
from lockstep_smt.effects.python.arguments import given
from lockstep_smt.effects.python.code import user_method
from lockstep_smt.effects.python.distinctness import picks_among
from lockstep_smt.effects.python.lifetimes import without_past
from lockstep_smt.effects.python.lookups import field as field_of
from lockstep_smt.effects.python.lookups import held_under, shape_of, taken_out, with_bases
from lockstep_smt.effects.python.reading import inspect, is_changed, is_sequence, is_set, own_order, read

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_LONGEST_UNROLLED_TEXT, _MOST_PICKED = 8, 10


@dataclass(frozen=True)
class Iteration:
    """`entries` are the items in order, if they can be listed; one may be ABSENT. `item` makes the item of the
    iteration that is running, and its argument tells it from the other items of that iteration.

    `shape` is what the number of items depends on, and `order` what their order does. `sources` has the task's own
    objects that it was read from, as they were then.
    """

    entries: list[Value] | None
    item: Callable[[Hashable], Value]
    shape: int = 0
    order: int = 0
    role: Role = "item"
    handles: frozenset[Site] = frozenset()
    sources: dict[Obj, Cell] = field(default_factory=dict)

    @property
    def is_empty(self) -> bool:
        return self.entries == []


# Takes an iterator's object to its iteration. The flag says that all of it is taken before anything else runs.
Producer = Callable[["Machine", Value, bool], Iteration]


def lazy(vm: Machine, producer: Producer, *parts: Value) -> Value:
    return vm.new(Iterator, Cell(dict(enumerate(parts))), producer)


def view(vm: Machine, mapping: Value, part: str) -> Value:
    return vm.new(KeysView, Cell({0: mapping}), part)


def new_sequence(vm: Machine, cls: type, *items: Value) -> Value:
    site = vm.site()
    return vm.new(cls, Cell({(site, place): item for place, item in enumerate(items)}))


def item_of_this_iteration(vm: Machine, value: Value, role: str, tag: Hashable) -> Value:
    leaf = vm.names.term("each", vm.context.loops[-1], role, tag)
    return vm.known_as(value, leaf).on(vm.source("each", leaf))


def _holds_each_once(vm: Machine, obj: Obj, cell: Cell) -> bool:
    """Whether no object is in two of its items, as far as the objects' sites can tell."""
    groups = with_bases(vm, obj, cell)
    if any(each.repeats for _, each, _ in groups):
        return False
    seen: set[Obj] = set()
    for holder, each, _ in groups:
        children = (value_of(Ref(child)) for child in holder.children.values())
        for value in (*each.fields.values(), each.rest, *children):
            reached = [ref.obj for ref in value.refs]
            for part in reached:
                inner = [ref.obj for held in vm.open(part)[1].values() for ref in held.refs]
                reached += [one for one in inner if one not in reached and (one.kind == "made" or part.kind == "live")]
            if not seen.isdisjoint(reached) and (holder == obj or len(cell.base.options) == 1):
                return False
            seen.update(reached)
    return True


def _as_own(vm: Machine, value: Value) -> Value:
    loop = vm.context.loops[-1]
    return vm.mapped(value, lambda atom: atom._replace(own=atom.own or loop) if type(atom) is Ref else atom)


def _keys(vm: Machine, obj: Obj, cell: Cell, reordered: bool = False) -> Value:
    """Texts are told apart only if all are known, and their order is fixed."""
    found = []
    for holder, each, _ in with_bases(vm, obj, cell):
        found += [constant(key) for key, held in each.fields.items() if _is_entry(key) and held.present.options]
        found.append(without_past(vm, each.keys))
        if holder.kind == "given":
            names = loaded.field_names(holder.type)
            unknown = vm.world.keys_of(holder)
            found += [unknown] if names is None else map(constant, names)
    keys = vm.join(*found)
    if reordered or Opaque(str) in keys.atoms:
        return vm.mapped(keys, lambda atom: Opaque(str) if type(atom) is not Ref and atom.cls is str else atom)
    return keys


def _is_entry(key: Hashable) -> bool:
    return key is not loaded.Factory.KEY


def over_object(vm: Machine, ref: Ref, order: int, part: str = "") -> Iteration:
    """`part` is "keys", "values" or "items" for a mapping."""
    obj, cell = vm.open(ref.obj)
    ref, changed = ref._replace(obj=obj), is_changed(vm, obj)
    is_mapping = not (is_sequence(obj) or is_set(obj))
    shape = shape_of(cell) | read(vm, ref, ANY_KEY, "size")
    contents = (
        read(vm, ref, ANY_KEY, "value") if part in ("values", "items") or not loaded.is_subclass(obj.cls, dict) else 0
    )
    ordering = cell.order | own_order(vm, obj, order) | read(vm, ref, ANY_KEY, "order")
    if ordering:
        vm.note("walks", deps=ordering)
    untyped = obj.cls is None and not part
    part = part or ("keys" if is_mapping and not untyped else "values")
    role: Role = (
        "pair"
        if part == "items"
        else "distinct"
        if part == "keys" or is_set(obj)
        else cell.role
        if not is_mapping
        else "item"
    )
    role = "item" if changed and is_sequence(obj) else role

    def entry(key: Hashable, value: Value) -> Value:
        held = taken_out(vm, ref, cell, value, order)
        if part == "values":
            return held
        item = constant(key, shape) if part == "keys" else new_sequence(vm, tuple, constant(key), held.present)
        return held._replace(
            options=(*held.where(lambda a: a is MISSING.only).options, (item.atoms[0], _when_present(vm, held))),
            deps=shape,
            order=0,
        )

    def item(tag: Hashable) -> Value:
        keys = (
            item_of_this_iteration(vm, _keys(vm, obj, cell, bool(ordering)), "distinct", tag).on(shape)
            if part != "values"
            else BOTTOM
        )
        if part != "values" and ref.term is not None and not changed:
            vm.state.facts |= {("has", ref.term, vm.names.term("each", vm.context.loops[-1], "distinct", tag))}
        keys = _as_own(vm, keys) if all(ref.obj.cls is Future for ref in keys.refs) else keys
        if part == "keys":
            return keys
        held = without_past(vm, held_under(vm, obj, cell, ANY_KEY))
        if ordering and cell.is_closed and obj.age == "young" and is_sequence(obj) and len(cell.fields) <= _MOST_PICKED:
            picks = zip(cell.fields.values(), picks_among(vm, len(cell.fields)), strict=True)
            held = vm.join(*(vm.under(each.present, pick) for each, pick in picks))
        held = vm.join(held, _keys(vm, obj, cell) if untyped and obj.kind != "given" else BOTTOM)
        held = taken_out(vm, ref, cell, held, order).on(shape | contents)
        held = _as_own(vm, held) if held.refs and _holds_each_once(vm, obj, cell) else held
        if part == "values":
            return item_of_this_iteration(vm, held, role, tag)
        whole = ref.term if obj.age == "shared" and not changed else None
        term = vm.names.term(
            "item",
            whole or vm.names.term("answer", vm.context, None),
            vm.names.term("each", vm.context.loops[-1], "distinct", tag),
        )
        return new_sequence(vm, tuple, keys, vm.known_as(held, term).on(keys.deps))

    listed = {key: value for key, value in cell.fields.items() if _is_entry(key)}
    exact = (
        cell.is_closed and obj.kind != "given" and not changed and (len(listed) < 2 or not (ordering or cell.shuffled))
    )
    entries = [entry(key, value) for key, value in listed.items() if value.present.options] if exact else None
    sources = {} if obj.age == "shared" else {obj: cell}
    return Iteration(entries, item, shape, ordering, role, cell.handles, sources)


def _when_present(vm: Machine, value: Value) -> int:
    guard = 0
    for _, own in value.present.options:
        guard = vm.guards.either(guard, own)
    return guard


def of_any_number(vm: Machine, value: Value, deps: int, role: Role = "item") -> Iteration:
    return Iteration(None, lambda tag: item_of_this_iteration(vm, value, role, tag).on(deps), deps, 0, role)


def _consume(vm: Machine, ref: Ref, at_once: bool) -> Iteration:
    """An iterator loses the items that it gives, so only its first use has them all."""
    iterator = value_of(ref)
    obj, cell = vm.open(ref.obj)
    used = "used" in cell.fields or obj.age != "young" or changes.is_in_a_loop(vm, obj)
    deps = read(vm, ref, "used", "value") | cell.pending | cell.fields.get("used", BOTTOM).deps
    changes.change(
        vm,
        iterator,
        "changes",
        lambda _, held: held._replace(fields={**held.fields, "used": constant(True, vm.state.control)}),
        key="used",
    )
    found: Iteration = obj.real(vm, iterator, at_once)
    if not used:
        return found
    entries: list[Value] | None = [] if found.is_empty else None
    return replace(
        found,
        entries=entries,
        shape=found.shape | deps | found.order,
        handles=frozenset(),
        item=lambda tag: found.item(tag).on(deps | found.order),
    )


def _over_option(vm: Machine, atom: Atom, value: Value, at_once: bool) -> Iteration:
    if type(atom) is not Ref:
        if type(atom) is Const and type(atom.value) is str and len(atom.value) <= _LONGEST_UNROLLED_TEXT:
            return replace(of_any_number(vm, value_of(Opaque(str)), 0), entries=list(map(constant, atom.value)))
        if atom.cls in (str, bytes):
            return of_any_number(vm, value_of(Opaque(str if atom.cls is str else int)), 0)
        vm.may_fail(value.deps)
        return Iteration([], lambda _: BOTTOM)
    obj, single = atom.obj, value_of(atom, value.deps, value.order)
    if obj.kind == "made" and obj.cls is Iterator:
        return _consume(vm, atom, at_once)
    if obj.kind == "made" and obj.cls is KeysView:
        return iterate(vm, field_of(vm, single, 0), at_once, obj.real)
    if user_method(vm, obj.cls, "__len__"):
        # `list` and its like ask for the length, as a hint.
        vm.sometimes(lambda: vm.call_method(single, "__len__", given()))
    for name in ("__iter__", "__aiter__"):
        if user_method(vm, obj.cls, name) and not user_method(vm, obj.cls, "__next__"):
            return iterate(vm, vm.call_method(single, name, given()), at_once)
    if loaded.is_subclass(obj.cls, dict, *loaded.SEQUENCES, *loaded.SETS) or (
        obj.kind in ("given", "made") and obj.cls is None
    ):
        return over_object(vm, atom, value.order)
    if loaded.is_model(obj.cls):
        return over_object(vm, atom, value.order, "items")
    if user_method(vm, obj.cls, "__next__"):
        return Iteration(None, lambda _: vm.call_method(single, "__next__", given()), read(vm, atom, ANY_KEY, "value"))
    if user_method(vm, obj.cls, "__getitem__") and not hasattr(obj.cls, "__iter__"):
        # Python asks for each place in turn, until one raises.
        place, shape = value_of(Opaque(int, None, True)), inspect(vm, single, mode="kept").deps
        return Iteration(None, lambda _: vm.call_method(single, "__getitem__", given(place)), shape)
    return iterate_library(vm, single)


def iterate_library(vm: Machine, value: Value) -> Iteration:
    items = vm.call_method(value, "__iter__", given())
    if all(ref.obj.kind == "made" and ref.obj.cls is list for ref in items.refs) and len(items.refs) == 1:
        return over_object(vm, items.refs[0], items.order)
    return of_any_number(vm, items, items.deps)


def iterate(vm: Machine, value: Value, at_once: bool = False, part: str = "") -> Iteration:
    found = [
        over_object(vm, atom, value.order, part)
        if part and type(atom) is Ref
        else _over_option(vm, atom, value, at_once)
        for atom in value.atoms
    ]
    some = [each for each in found if not each.is_empty]
    shape = order = 0
    for each in found:
        shape, order = shape | each.shape, order | each.order
    entries = [] if not some else some[0].entries if len(found) == 1 else None
    return Iteration(
        entries and [entry.on(value.deps) for entry in entries],
        lambda tag: vm.join(*(each.item(tag) for each in some)).on(value.deps),
        shape | value.deps,
        order,
        some[0].role if len({each.role for each in some}) == 1 else "item",
        some[0].handles if len(some) == 1 else frozenset(),
        {obj: cell for each in found for obj, cell in each.sources.items()},
    )


def elements(vm: Machine, iterable: Value) -> tuple[Value, Iteration]:
    """Any one of the items, with the iteration. Its terms say nothing, as it is no one item."""
    found = iterate(vm, iterable, at_once=True)
    if found.entries is not None:
        return vm.join(*found.entries).present, found
    from lockstep_smt.effects.python.loops import for_each_of

    items = new_sequence(vm, list)
    for_each_of(vm, found, lambda item: changes.append(vm, items, item))
    obj, cell = vm.open(items.refs[0].obj) if not vm.ended else (items.refs[0].obj, Cell())
    return without_past(vm, held_under(vm, obj, cell, ANY_KEY)), found
