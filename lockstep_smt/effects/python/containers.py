"""Building and copying lists, dicts and sets."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import MISSING, Ref, Value, constant, plain_ref
from lockstep_smt.effects.python import changes
from lockstep_smt.effects.python.arguments import given
from lockstep_smt.effects.python.code import user_method
from lockstep_smt.effects.python.iteration import iterate, new_sequence
from lockstep_smt.effects.python.lookups import lookup, shape_of, taken_out
from lockstep_smt.effects.python.loops import for_each_of
from lockstep_smt.effects.python.reading import is_changed, is_sequence, is_set, own_order, read

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine


_MOST_LISTED = 64


def _blank(vm: Machine, target: Value) -> Obj | None:
    """The target, if it is surely one object of the task's own with nothing in it."""
    obj = target.only.obj if type(target.only) is Ref else None
    cell = vm.state.heap.get(obj) if obj is not None and not changes.is_in_a_loop(vm, obj) else None
    return obj if cell is not None and cell.is_closed and cell.fields.keys() <= {loaded.Factory.KEY} else None


def _is_plain(vm: Machine, obj: Obj) -> bool:
    return not any(user_method(vm, obj.cls, name) for name in ("__iter__", "__getitem__", "keys"))


def _is_listed(vm: Machine, ref: Ref, cell: Cell) -> bool:
    """Whether the object is just its few fields, for all time. One with a term is better known by that."""
    small = cell.is_closed and len(cell.fields) <= _MOST_LISTED and ref.term is None
    return small and ref.obj.kind in ("made", "live") and not is_changed(vm, vm.resolve(ref.obj))


def copy_into(vm: Machine, target: Obj, source: Value) -> None:
    """Make the blank target a copy. A shared source is only referred to, so that its keys stay apart."""
    held = vm.state.heap[target]
    cell, deps = None, source.deps | vm.state.control
    for atom, guard in source.options:
        assert type(atom) is Ref
        obj, own = vm.open(atom.obj)
        if obj.age != "young" and _is_listed(vm, atom, own):
            own = own.mapped(lambda value: taken_out(vm, atom, own, value, source.order))  # noqa: B023
        elif obj.age == "shared" or obj.age == "old":
            vm.escape(source._replace(options=((atom, guard),)))
            ref = atom._replace(
                obj=(obj := vm.resolve(obj)),
                own=None,
                term=None if is_changed(vm, obj := vm.resolve(obj)) else atom.term,
            )
            _, own = vm.open(obj)
            shape = shape_of(own) | read(vm, atom, ANY_KEY, "value")
            order = own.order | read(vm, atom, ANY_KEY, "order")
            role = "item" if is_changed(vm, obj) else own.role
            own = Cell(base=Value(((ref, 1),), 0, source.order), shape=shape, order=order, role=role)
        elif source.order:
            own = own.mapped(lambda value: taken_out(vm, atom, own, value, source.order))  # noqa: B023
        own = own._replace(shape=own.shape | own.pending, pending=0, edits=frozenset())
        if cell is None:
            cell, seen = own, guard
        else:
            from lockstep_smt.effects.domain import cells

            cell = cells.merged_cells(cell, own, lambda a, b: cells.chosen(vm.guards, a, seen, b, guard))  # noqa: B023
            seen = vm.guards.either(seen, guard)
    assert cell is not None
    fields = {**{key: value for key, value in cell.fields.items() if key is not loaded.Factory.KEY}, **held.fields}
    top = own_order(vm, target, source.order)
    vm.writes += 1
    vm.state.heap[target] = cell._replace(
        fields=fields, shape=cell.shape | deps, order=cell.order | top, edits=held.edits | {"grown"}
    )


def extend(vm: Machine, target: Value, iterable: Value) -> None:
    blank = _blank(vm, target)
    lists = len(iterable.refs) == len(iterable.options) > 0 and all(
        is_sequence(r.obj) and _is_plain(vm, r.obj) for r in iterable.refs
    )
    if (
        blank is not None
        and lists
        and (len(iterable.options) == 1 or not any(_has_fields(vm, ref) for ref in iterable.refs))
    ):
        copy_into(vm, blank, iterable)
        return
    if (
        lists
        and len(iterable.options) == 1
        and (cell := vm.state.heap.get(obj := iterable.refs[0].obj))
        and obj.age == "young"
        and not (cell.base.options or cell.rest.options or cell.shuffled)
    ):
        for key, item in list(cell.fields.items()):
            changes.append(vm, target, item.on(iterable.deps | cell.shape | cell.pending), key in cell.looped)
        if cell.order or cell.repeats:
            changes.change(
                vm,
                target,
                "appends",
                lambda _, held: held._replace(order=held.order | cell.order, repeats=held.repeats or cell.repeats),
            )
        return
    found = iterate(vm, iterable, at_once=True)
    for_each_of(vm, found, lambda item: changes.append(vm, target, item))
    if blank is not None and blank in vm.state.heap:
        vm.state.heap[blank] = vm.state.heap[blank]._replace(role=found.role, handles=found.handles)


def _has_fields(vm: Machine, ref: Ref) -> bool:
    return ref.obj in vm.state.heap and bool(vm.state.heap[ref.obj].fields)


def sequence_of(vm: Machine, cls: type, iterable: Value | None) -> Value:
    built = new_sequence(vm, cls)
    if iterable is not None:
        extend(vm, built, iterable)
    return built


def add(vm: Machine, target: Value, item: Value) -> None:
    changes.store(vm, target, item, item, "adds")


def add_all(vm: Machine, target: Value, iterable: Value) -> None:
    for_each_of(vm, iterate(vm, iterable, at_once=True), lambda item: add(vm, target, item))


def set_of(vm: Machine, cls: type, *iterables: Value) -> Value:
    built = vm.new(cls, Cell(shuffled=True))
    for iterable in iterables:
        add_all(vm, built, iterable)
    return built


def is_mapping(vm: Machine, obj: Obj) -> bool:
    """Untyped data is read as a dict where one is expected; a list of pairs has the same contents, one level down."""
    if obj.cls is None:
        return obj.kind == "given"
    return (
        _is_plain(vm, obj)
        and not (is_sequence(obj) or is_set(obj))
        and (loaded.is_subclass(obj.cls, dict) or vm.table.is_record(obj.cls))
    )


def update(vm: Machine, target: Value, source: Value, as_mapping: bool = False) -> None:
    """`as_mapping` says that the source cannot be a sequence of pairs."""
    source = source.where(lambda atom: type(atom) is Ref)
    mappings = bool(source.options) and all(is_mapping(vm, ref.obj) for ref in source.refs)
    if mappings and (blank := _blank(vm, target)) is not None:
        copy_into(vm, blank, source)
    elif (
        mappings
        and all(
            (vm.resolve(r.obj).age == "shared" and not vm.open(r.obj)[1].is_exact) or r.obj.kind == "given"
            for r in source.refs
        )
        and type(target.only) is Ref
        and target.only.obj in vm.state.heap
    ):
        _overlay(vm, target, source)
    else:
        vm.each(source, lambda atom: atom, lambda one: _update_from(vm, target, one, as_mapping))


def _overlay(vm: Machine, target: Value, source: Value) -> None:
    """Entries that are not known go over those that are."""
    _, cell = vm.open(target.refs[0].obj)
    over = {key: lookup(vm, source, constant(key)).present for key in cell.fields}
    copy = vm.new(dict)
    copy_into(vm, copy.refs[0].obj, source)
    new = vm.state.heap[copy.refs[0].obj]
    base = vm.mapped(vm.join(cell.base, new.base), plain_ref, -1)

    def edit(_: Obj, held: Cell) -> Cell:
        fields = {key: vm.join(value, over.get(key, MISSING)) for key, value in held.fields.items()}
        return held._replace(
            fields=fields,
            base=base,
            shape=held.shape | new.shape,
            order=held.order | new.order,
            shuffled=True,
            repeats=True,
        )

    changes.change(vm, target, "sets", edit)


def _update_from(vm: Machine, target: Value, source: Value, as_mapping: bool) -> None:
    obj = source.refs[0].obj
    if is_mapping(vm, obj):
        found = iterate(vm, source, True, "items")
    elif as_mapping or loaded.is_subclass(obj.cls, dict) or user_method(vm, obj.cls, "keys"):
        keys = iterate(vm, vm.call_method(source, "keys", given()), True)
        for_each_of(
            vm, keys, lambda key: changes.store(vm, target, key, vm.call_method(source, "__getitem__", given(key)))
        )
        return
    else:
        found = iterate(vm, source, True)
    for_each_of(
        vm,
        found,
        lambda pair: (
            changes.store(vm, target, lookup(vm, pair, constant(0)).present, lookup(vm, pair, constant(1)).present)
            if all(r.obj.kind != "wild" for r in pair.refs) and pair.refs
            else changes.store(vm, target, pair, pair)
        ),
    )


def copy_of(vm: Machine, source: Value) -> Value:
    """A shallow copy, of the same class."""

    def one(part: Value) -> Value:
        if not part.refs:
            return part
        obj = part.refs[0].obj
        if obj.cls is None or obj.kind not in ("made", "live", "given"):
            built = vm.new(None)
        else:
            built = vm.new(obj.cls, real=obj.real if obj.kind == "made" else None)
        if is_sequence(obj):
            extend(vm, built, part)
        else:
            copy_into(vm, built.refs[0].obj, part)
        if loaded.is_message(obj.cls):
            changes.set_field(vm, built, loaded.OWN_ID, constant(False))
        return built

    return vm.each(
        source,
        lambda atom: type(atom) is Ref and (id(atom.obj.cls), atom.obj.kind == "made" and id(atom.obj.real)),
        one,
    )
