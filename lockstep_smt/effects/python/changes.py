"""Changes of objects. One of the task's own is updated exactly; a shared one only gains contents, and is logged."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from concurrent.futures import Future
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import cells, loaded, terms
from lockstep_smt.effects.domain.cells import APART, GROWN, KEPT_IN, REPLACED, Cell
from lockstep_smt.effects.domain.events import ChangeKind, Event, record
from lockstep_smt.effects.domain.guards import ALWAYS, Guard
from lockstep_smt.effects.domain.names import Obj, Site, Term
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import (
    MISSING,
    NOTHING,
    Const,
    Opaque,
    Ref,
    Value,
    constant,
    deps_of,
    plain_ref,
    value_of,
)
from lockstep_smt.effects.python import distinctness, memos, state_uses
from lockstep_smt.effects.python.lifetimes import without_this_iteration
from lockstep_smt.effects.python.lookups import as_key, surely_has
from lockstep_smt.effects.python.reading import is_sequence, is_set, term_of
from lockstep_smt.model.keys import Key, may_be_equal

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

MADE_WHEN, _CALLS = "<made when>", "tool_calls"
Edit = Callable[[Obj, Cell], Cell]


def change(
    vm: Machine,
    holder: Value,
    kind: ChangeKind,
    edit: Edit = lambda _, cell: cell,
    stored: tuple[Value, ...] = (),
    key: Hashable = ANY_KEY,
    key_term: Term | None = None,
    doubt: str | None = None,
    guard: Guard = ALWAYS,
    mark: Hashable = None,
) -> None:
    """`edit` says what becomes of the one object that is really changed. `stored` are the values that it puts in.
    `mark` is what a loop whose order may vary is told of it.
    """
    if vm.ended:
        return
    vm.writes += 1
    term = term_of(vm, stored[0]) if kind in ("sets", "adds") and stored else None
    alone = len(holder.refs) == 1 and guard == ALWAYS and doubt is None
    deps = holder.deps | vm.state.control
    for ref, own_guard in holder.options:
        if type(ref) is not Ref:
            continue
        obj, cell = vm.open(ref.obj)
        if _CALLS in (key, obj.key) or (kind == "changes" and loaded.is_message(obj.cls)):
            vm.host.edits_calls(vm, stored)
        if obj.site in vm.states and alone and kind in ("sets", "counts"):
            vm.note(
                "assigns",
                (key, kind == "counts" or (getattr(term, "op", "") in ("+", "-") and stored[0].of_classes(int))),
            )
        if obj.age == "shared":
            unsure = doubt or ("the data has too many parts to tell apart" if obj in vm.world.blurred else None)
            event = Event(
                kind, obj, key, vm.line, 0, vm.strand, vm.state.live, vm.held, ref.own, key_term, doubt=unsure
            )
            _change_shared(vm, event, edit, stored, term, vm.guards.both(guard, own_guard), deps)
            continue
        mark = mark or (
            key_term
            if kind == "sets" and isinstance(key, Key) and key_term
            else GROWN
            if kind in ("adds", "appends", "counts")
            else REPLACED
        )
        edited = edit(obj, cell)
        edited = edited._replace(
            term=None,
            edits=edited.edits | {mark},
            shape=edited.shape | (0 if kind == "sets" and not isinstance(key, Key) else deps),
        )
        if obj.age == "old":
            edited = edited.mapped(lambda value: without_this_iteration(vm, value))
        if not (alone and obj.age == "young"):
            happens = vm.guards.both(guard, own_guard)
            edited = cells.merged_cells(
                edited,
                cell,
                lambda new, old: cells.chosen(vm.guards, new, happens, old, ALWAYS).on(0 if new is old else deps),  # noqa: B023
            )
            edited = edited._replace(shuffled=cell.shuffled or kind not in ("sets", "adds", "appends", "counts"))
        vm.state.heap[obj] = edited


def _change_shared(
    vm: Machine, event: Event, edit: Edit, stored: tuple[Value, ...], term: Term | None, guard: Guard, deps: int
) -> None:
    world, obj, key = vm.world, event.obj, event.key
    vm.escape(*stored)
    _, cell = vm.open(obj)
    positional = is_sequence(obj) and event.kind in ("sets", "counts")
    known = ("has", obj, event.key_term) in vm.state.facts and obj not in world.removed
    has = positional or known or obj.kind == "variable" or surely_has(vm, obj, cell, key)
    term = terms.timeless(vm.names, term)
    event = event._replace(stored=term, inserts=not has)
    record(vm.log.events, event, vm.guards, vm.guards.both(vm.state.path, guard), deps | deps_of(*stored))
    state_uses.changed(vm, event)
    edited = edit(obj, cell).mapped(vm.published)
    world.put(
        obj, edited._replace(shuffled=edited.shuffled or not has, repeats=edited.repeats or any(v.refs for v in stored))
    )
    world.note_change(obj, key)
    if event.kind in ("removes", "changes"):
        world.add_to(world.removed, obj, obj)
    if obj.kind in ("live", "variable"):
        memos.remember(vm, obj, key, event.key_term, term)
    if not vm.is_private(obj):
        vm.expose(stored)


def is_in_a_loop(vm: Machine, obj: Obj) -> bool:
    """Whether the code that is running may run many times for this one object."""
    return (
        obj.age != "young"
        or obj.site is None
        or obj.site.loops != vm.context.loops[: len(obj.site.loops)]
        or len(vm.context.loops) > len(obj.site.loops)
    )


def _may_repeat(vm: Machine, obj: Obj, value: Value) -> bool:
    """Whether two iterations may put one object in it."""
    loops = vm.context.loops[len(obj.site.loops) if obj.site else 0 :]

    def is_new(ref: Ref) -> bool:
        latest = ref.obj.age == "young" or (ref.obj.kind == "given" and ref.term is not None)
        made = latest and ref.obj.site is not None and ref.obj.site.within(loops[-1])
        return made or (len(loops) == 1 and ref.own == loops[0])

    return bool(loops) and not all(map(is_new, value.refs))


def store(vm: Machine, holder: Value, key: Value, value: Value, kind: ChangeKind = "sets") -> None:
    """Give a key or an attribute a value. A set's items are their own keys. "adds" leaves a value that is there."""
    key, whole = as_key(vm, key)
    value = value.on(vm.state.control | holder.deps | (key.deps if len(key.options) > 1 else 0))._replace(line=vm.line)
    if kind == "sets" and (amount := _added_under_a_lock(vm, holder, key, value)) is not None:
        kind, value = "counts", amount
    apart = kind == "sets" and distinctness.decides(vm, key, whole, value)
    _keep_with_handle(vm, holder, key, value)
    for atom, guard in key.options:
        place = terms.key_of(atom)
        term = terms.term_of_atom(vm.names, atom) if type(atom) is not Ref else whole
        own_key = value_of(Opaque(tuple, term) if type(atom) is Ref and term and term.op == "tuple" else atom, key.deps)

        def edit(obj: Obj, cell: Cell, place: Hashable = place, own_key: Value = own_key) -> Cell:
            if is_sequence(obj) and not isinstance(place, str):
                return _replaced_item(vm, obj, cell, place, value.on(key.deps))
            if isinstance(place, Key):
                looped = is_in_a_loop(vm, obj)
                repeats = cell.repeats or (
                    bool(value.refs) and ((bool(cell.rest.refs) and not looped) or _may_repeat(vm, obj, value))
                )
                rest, keys = vm.join(cell.rest, value.on(key.deps)), vm.join(cell.keys, own_key)
                return cell._replace(rest=rest, keys=keys, repeats=repeats, shuffled=cell.shuffled or bool(cell.fields))
            held = cell.fields.get(place, MISSING)
            new = vm.join(held.present, value) if kind == "adds" and held.present.options else value
            new = new.on(held.deps if kind == "counts" else 0)
            return cell._replace(
                fields={**cell.fields, place: new},
                shuffled=cell.shuffled
                or is_set(obj)
                or (held.may_be_absent and place in cell.fields and place != list(cell.fields)[-1]),
                repeats=cell.repeats
                or any(
                    ref.obj.age == "old"
                    and ref.obj.site
                    and obj.site
                    and not set(ref.obj.site.loops).isdisjoint(obj.site.loops[-1:])
                    and len(ref.obj.site.loops) == len(obj.site.loops)
                    for ref in value.refs
                ),
            )

        mark = (APART, vm.context.loops[-1], vm.node) if apart else None
        stored = (value, own_key) if isinstance(place, Key) else (value,)
        change(vm, holder, kind, edit, stored, place, term, None, guard if len(key.options) > 1 else ALWAYS, mark)
        if (
            len(key.options) == len(holder.options) == 1
            and terms.exact(term)
            and NOTHING not in value.atoms
            and (obj := vm.resolve(holder.refs[0].obj)).age == "shared"
        ):
            vm.state.facts |= {("has", obj, term)}
        if len(key.options) == len(holder.options) == 1 and kind == "sets" and holder.refs[0].obj in vm.world.watched:
            vm.state.facts |= {("stored", holder.refs[0].obj, place)}
            if place == "route":
                vm.escape(value)
                vm.note("stores route", vm.published(value))


def _added_under_a_lock(vm: Machine, holder: Value, key: Value, value: Value) -> Value | None:
    """If this integer is one that was read from the same place, plus something, with a lock held all the while: the
    same value, depending only on what is added.
    """
    total = value.only.term if type(value.only) is Opaque and value.only.cls is int else None
    if total is None or total.op not in ("+", "-") or type(holder.only) is not Ref or key.only is None:
        return None
    place = vm.resolve(holder.only.obj), terms.key_of(key.only), terms.term_of_atom(vm.names, key.only)
    for held, amount in (total.args, total.args[::-1])[: 1 + (total.op == "+")]:
        facts = (fact for fact in vm.state.facts if isinstance(fact, tuple) and fact[:2] == ("read", held))
        for *_, source, locks in (fact for fact in facts if fact[2] == place and held not in amount.leaves):
            if locks & vm.held and not vm.state.control & source:
                vm.state.facts = frozenset(f for f in vm.state.facts if not (isinstance(f, tuple) and f[0] == "read"))
                return value._replace(deps=value.deps & ~source)
    return None


def _keep_with_handle(vm: Machine, holder: Value, key: Value, value: Value) -> None:
    """What a dict has under a task's handle is kept in the handle too, where it stays beside that task's result."""
    cell = vm.state.heap.get(key.only.obj) if type(key.only) is Ref and key.only.obj.cls is Future else None
    if cell is not None and type(holder.only) is Ref and key.refs[0].obj.age == holder.only.obj.age == "young":
        vm.state.heap[key.refs[0].obj] = cell._replace(fields={**cell.fields, (KEPT_IN, holder.only.obj): value})
    elif any(ref.obj.cls in (Future, None) for ref in key.refs):
        vm.rekeyed.update(ref.obj for ref in holder.refs)


def _replaced_item(vm: Machine, obj: Obj, cell: Cell, place: Hashable, value: Value) -> Cell:
    keys = list(cell.fields)
    if obj.kind != "given" and cell.is_exact and type(place) is int and -len(keys) <= place < len(keys):
        return cell._replace(fields={**cell.fields, keys[place]: value}, role="item")
    return loosened(vm, cell)._replace(
        rest=vm.join(cell.rest, value), repeats=cell.repeats or bool(value.refs), role="item"
    )


def loosened(vm: Machine, cell: Cell) -> Cell:
    """The same contents, any of which may be gone or have moved."""
    fields = {key: vm.join(value, MISSING) for key, value in cell.fields.items()}
    base = vm.mapped(cell.base, plain_ref)
    return cell._replace(fields=fields, base=base, shuffled=True, handles=frozenset())


def set_field(vm: Machine, holder: Value, name: Hashable, value: Value) -> None:
    store(vm, holder, constant(name), value)


def append(vm: Machine, holder: Value, value: Value, many: bool = False) -> None:
    """`value` may be ABSENT, for an item that is not always added. With `many` it stands for any number of items."""
    key, value = (vm.site(), 0), value.on(vm.state.control | holder.deps)

    def edit(obj: Obj, cell: Cell) -> Cell:
        if not (many or is_in_a_loop(vm, obj)):
            return cell._replace(fields={**cell.fields, key: value}, role="item")
        item = vm.join(cell.fields.get(key, MISSING), value)
        repeats = cell.repeats or _may_repeat(vm, obj, value)
        handles = cell.handles | _handle_just_made(vm, obj, value)
        return cell._replace(
            fields={**cell.fields, key: item}, looped=cell.looped | {key}, repeats=repeats, role="item", handles=handles
        )

    change(vm, holder, "appends", edit, (value.present,))


def _handle_just_made(vm: Machine, holder: Obj, value: Value) -> frozenset[Site]:
    """The site of a task's handle, if this append follows each time that one is made there."""
    handle = value.only.obj if type(value.only) is Ref else None
    cell = vm.state.heap.get(handle) if handle is not None and handle.age == "young" else None
    if (
        cell is None
        or handle is None
        or handle.site is None
        or cell.fields.get(MADE_WHEN, MISSING).constant != vm.state.path
    ):
        return frozenset()
    outer = holder.site.loops if holder.age == "young" and holder.site else None
    stale = any(
        (strand, loop) in vm.log.overlapping for strand in vm.strands_of.get(handle.site, ()) for loop in outer or ()
    )
    return frozenset() if outer is None or stale or handle.site.loops != vm.context.loops else frozenset([handle.site])


def remove(vm: Machine, holder: Value, key: Value | None = None) -> None:
    """Take out the entry with this key, or any entries."""
    place = terms.key_of(key.only) if key is not None and key.only is not None else ANY_KEY
    term = term_of(vm, key) if key is not None else None

    def edit(obj: Obj, cell: Cell) -> Cell:
        loose = loosened(vm, cell)
        if is_sequence(obj):
            return loose._replace(shuffled=cell.shuffled, shape=cell.shape | (key.deps if key else 0))
        fields = {own: loose.fields[own] if may_be_equal(place, own) else held for own, held in cell.fields.items()}
        if type(key and key.only) is Const and obj.age != "shared":
            fields.pop(place, None)
        return loose._replace(fields=fields, shuffled=cell.shuffled, shape=cell.shape | (key.deps if key else 0))

    vm.rekeyed.update(ref.obj for ref in holder.refs)
    sequences = any(is_sequence(ref.obj) or (ref.obj.cls is None and not isinstance(place, str)) for ref in holder.refs)
    change(vm, holder, "removes", edit, key=ANY_KEY if sequences else place, key_term=None if sequences else term)


def clear(vm: Machine, holder: Value) -> None:
    def edit(obj: Obj, cell: Cell) -> Cell:
        if obj.age == "shared":
            return loosened(vm, cell)
        return Cell(
            {key: held for key, held in cell.fields.items() if type(key).__name__ == "Factory"},
            edits=cell.edits,
            pending=cell.pending,
        )

    vm.rekeyed.update(ref.obj for ref in holder.refs)
    change(vm, holder, "removes", edit)
