"""What an object has under a key or at a position."""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import loaded, terms
from lockstep_smt.effects.domain.cells import KEPT_IN, Cell
from lockstep_smt.effects.domain.guards import ALWAYS, Guard
from lockstep_smt.effects.domain.names import Obj, Site, Term, site_of
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import (
    ABSENT,
    BOTTOM,
    MISSING,
    NOTHING,
    Atom,
    Const,
    Opaque,
    Ref,
    Value,
    constant,
    deps_of,
)
from lockstep_smt.effects.python import memos
from lockstep_smt.effects.python.lifetimes import with_leaves, without_past
from lockstep_smt.effects.python.questions import ask
from lockstep_smt.effects.python.reading import inspect, is_changed, is_sequence, nested, owned_through, read, term_of
from lockstep_smt.model.keys import Key, may_be_equal

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine

_MOST_TOLD_APART = 12


def with_bases(vm: Machine, obj: Obj, cell: Cell) -> list[tuple[Obj, Cell, int]]:
    """The object and those that it is a copy of, each with the order of what lies inside."""
    found = [(obj, cell, 0)]
    for _, each, order in found:
        for ref in each.base.refs:
            if all(ref.obj != known for known, _, _ in found):
                found.append((*vm.open(ref.obj), order | nested(vm, each.base.order)))
    return found


def _inside(value: Value, order: int) -> Value:
    return value._replace(order=value.order | order) if order and value.refs else value


def _given_parts(vm: Machine, obj: Obj, key: Hashable) -> list[Value]:
    if obj.kind != "given":
        return []
    keys = [each for each in vm.world.child_keys(obj) if may_be_equal(key, each)] if isinstance(key, Key) else [key]
    return [vm.world.child(obj, each) for each in keys]


def held_under(vm: Machine, obj: Obj, cell: Cell, key: Hashable) -> Value:
    """All that it may hold under a constant or a pattern, apart from its own field with that very key."""
    found = []
    for holder, each, order in with_bases(vm, obj, cell):
        if isinstance(key, Key):
            entries = (entry for entry in each.fields.items() if entry[0] is not loaded.Factory.KEY)
            parts = [value for own, value in entries if key == ANY_KEY or may_be_equal(key, own)]
        else:
            parts = [each.fields[key]] if key in each.fields and holder != obj else []
        if not each.keys.options or any(may_be_equal(key, terms.key_of(atom)) for atom in each.keys.atoms):
            parts.append(each.rest)
        found += [_inside(part.present, order) for part in (*parts, *_given_parts(vm, holder, key))]
    return vm.join(*found)


def surely_has(vm: Machine, obj: Obj, cell: Cell, key: Hashable) -> bool:
    if obj in vm.world.removed or isinstance(key, Key):
        return False
    if not cell.fields.get(key, MISSING).may_be_absent or (obj.kind == "given" and loaded.always_has(obj.type, key)):
        return True
    # A copy keeps a term on its base until something is taken out of it.
    bases = [vm.open(ref.obj) for ref in cell.base.refs if ref.term is not None]
    return 0 < len(bases) == len(cell.base.options) and all(surely_has(vm, *base, key) for base in bases)


def _is_sole_cause(vm: Machine, item: Term | None, loop: Site) -> bool:
    """Whether all that an iteration of the loop made is a function of this item."""
    deps = 0
    for cell in (cell for obj, cell in vm.state.heap.items() if site_of(obj).within(loop)):
        deps |= deps_of(*cell.values()) | cell.shape | cell.order
    causes = (source.subject for source in vm.names.sources_in(deps & vm.names.mask("each")))
    return not deps & vm.names.mask("varies") and all(leaf == item or leaf.args[0] != loop for leaf in causes)


def _revived(vm: Machine, ref: Ref, value: Value) -> Value:
    """If an earlier loop made one such object in each iteration, and this loop takes each once, what told those
    iterations apart tells these apart.
    """
    loops, site = vm.context.loops, ref.obj.site
    earlier = [loop for loop in (site.loops if site else ()) if loop not in loops]
    if len(earlier) != 1 or ref.own not in loops:
        return value

    def now(leaf: Term) -> Term | None:
        tag = ("was", site, leaf.args[2], _is_sole_cause(vm, vm.names.term("each", *leaf.args), earlier[0]))
        return vm.names.term("each", ref.own, leaf.args[1], tag)

    return vm.mapped(
        value, lambda a: with_leaves(vm.names, a, lambda leaf: leaf.op == "past" and leaf.args[0] == earlier[0], now)
    )


def taken_out(vm: Machine, ref: Ref, cell: Cell, value: Value, order: int) -> Value:
    """A part of an object, as the code that took it has it. `order` is the holder's."""
    value = value._replace(deps=value.deps | cell.shape | cell.pending, line=0)
    value = without_past(vm, _revived(vm, ref, value)) if ref.obj.age == "old" else value
    value = _inside(value, nested(vm, order))
    return owned_through(vm, ref, cell, value) if ref.own is not None else value


def _presence(vm: Machine, ref: Ref, key: Hashable, key_term: Term | None, changed: bool) -> Guard:
    if not changed:
        return ask(
            vm,
            "truthy",
            terms.applied(vm.names, "in", terms.exact(key_term), ref.term if ref.obj.age == "shared" else None),
        )
    if terms.exact(key_term) is None:
        return vm.maybe()
    guard = vm.variable(("has", ref.obj, key_term, site := vm.site()), site)
    vm.presences |= vm.guards.supports[guard]
    return guard


def _entry(vm: Machine, ref: Ref, key_atom: Atom, key_term: Term | None, order: int, facet: str) -> Value:
    obj, cell = vm.open(ref.obj)
    ref, key = ref._replace(obj=obj), terms.key_of(key_atom)
    for place, reason in vm.world.unread[obj].items() if obj in vm.world.unread else ():
        if may_be_equal(key, place):
            vm.note("unknown", reason)
    own = MISSING if isinstance(key, Key) else cell.fields.get(key, MISSING)
    changed, cached = is_changed(vm, obj, key), None
    if isinstance(key, Key) and cell.is_closed and obj.kind != "given" and not changed:
        return taken_out(vm, ref, cell, _by_test(vm, cell, key, key_term), order)
    hidden = not own.may_be_absent and not cell.rest.options and obj.kind != "given"
    others = BOTTOM if hidden else held_under(vm, obj, cell, key)
    found = vm.join(own.present, others) if others.options else own
    if changed:
        cached = memos.cached_term(vm, obj, key, key_term, found)
    known = changed and obj not in vm.world.removed and ("has", obj, key_term) in vm.state.facts
    if cached is not None:
        filled = vm.mapped(
            found.where(lambda a: a not in (ABSENT, NOTHING)),
            lambda a: a._replace(term=cached) if type(a) is not Const else a,
        )
        empty = (
            found.where(lambda atom: atom == NOTHING)
            if NOTHING in found.atoms and not isinstance(key, Key)
            else MISSING
        )
        if known or not filled.options:
            return Value(filled.options) if filled.options else found
        has = _presence(vm, ref, key, key_term, True)
        either = vm.join(vm.under(filled, has), vm.under(empty, vm.guards.negation(has)))
        return Value(either.options, read(vm, ref, key, "probe", key_term))
    iterated = not changed and ref.term is not None and ("has", ref.term, key_term) in vm.state.facts
    if known or iterated or surely_has(vm, obj, cell, key):
        found = found.present
    elif others.options or (obj.age == "shared" and own.may_be_absent and own.present.options):
        has = _presence(vm, ref, key, key_term, changed)
        missing = vm.under(own.where(lambda atom: atom is ABSENT), vm.guards.negation(has))
        found = (
            vm.join(vm.under(found.present, has), missing) if obj.age == "shared" else vm.join(found.present, missing)
        )
    if changed:
        found = _under_a_lock(vm, (obj, key, key_term), found, read(vm, ref, key, facet, key_term))
    elif obj.age == "shared":
        found = vm.known_as(found, terms.applied(vm.names, "item", ref.term, terms.exact(key_term)))
    return taken_out(vm, ref, cell, found, order)


def _under_a_lock(vm: Machine, place: tuple[Obj, Hashable, Term | None], found: Value, source: int) -> Value:
    """An integer that is read under a lock gets a term, by which a later store can be seen to add to it."""
    locks = frozenset(lock for lock in vm.held if type(lock) is Obj)
    if not (locks and found.of_classes(int) and terms.exact(place[2])):
        return found.on(source)
    term, vm.log.tied = vm.names.term("answer", vm.site(), None), True
    vm.state.facts |= {("read", term, place, source, locks)}
    return Value(((Opaque(int, term), ALWAYS),), found.deps | source)


def _by_test(vm: Machine, cell: Cell, key: Key, key_term: Term | None) -> Value:
    """A table with constant keys, looked up by a key that is not known."""
    matching = {own: value for own, value in cell.fields.items() if may_be_equal(key, own)}
    if terms.exact(key_term) is None or len(matching) > _MOST_TOLD_APART:
        return vm.join(*matching.values(), MISSING)
    found, none = [], ALWAYS
    for own, value in matching.items():
        found.append(vm.under(value, equal := ask(vm, "==", key_term, own)))
        none = vm.guards.both(none, vm.guards.negation(equal))
    return vm.join(*found, vm.under(MISSING, none))


def _position(vm: Machine, ref: Ref, index: Atom, index_term: Term | None, order: int) -> Value:
    obj, cell = vm.open(ref.obj)
    ref, place = ref._replace(obj=obj), index.value if type(index) is Const and type(index.value) is int else None
    key = place if place is not None and place >= 0 else ANY_KEY
    changed = is_changed(vm, obj)
    if place is not None and obj.kind != "given" and cell.is_exact:
        items = list(cell.fields.values())
        found = items[place] if -len(items) <= place < len(items) else MISSING
    elif obj.kind == "given" and key != ANY_KEY and not changed:
        found = vm.join(vm.world.child(obj, key), BOTTOM if obj.cls is tuple else MISSING)
    else:
        found = vm.join(without_past(vm, held_under(vm, obj, cell, ANY_KEY)), MISSING)
        found = found.on(shape_of(cell))
    if changed:
        found = found.on(read(vm, ref, key, "value", index_term) | read(vm, ref, ANY_KEY, "order"))
    elif obj.age == "shared" or (obj.cls is tuple and ref.term is not None):
        found = vm.known_as(found, terms.applied(vm.names, "item", ref.term, terms.exact(index_term)))
    top = order & ~vm.names.mask("state", "nested")
    return taken_out(vm, ref, cell, found, order).on(cell.order | top)


def shape_of(cell: Cell) -> int:
    """What the number of its entries depends on."""
    deps = cell.shape | cell.pending | cell.keys.deps
    for value in cell.fields.values():
        deps |= value.deps if value.may_be_absent else 0
    return deps


def as_key(vm: Machine, key: Value) -> tuple[Value, Term | None]:
    """A key is compared whole. With its term."""
    term = term_of(vm, key)
    return (key.on(inspect(vm, key, mode="compared").deps) if key.refs else key), term


def _kept_with_handle(vm: Machine, holder: Value, key: Value) -> Value | None:
    obj = holder.only.obj if type(holder.only) is Ref else None
    if obj not in vm.state.heap or obj in vm.rekeyed or len(key.refs) < len(key.options) or not key.options:
        return None
    if not all((KEPT_IN, obj) in vm.open(ref.obj)[1].fields for ref in key.refs):
        return None
    return lookup(vm, key, constant((KEPT_IN, obj))).on(holder.deps)


def lookup(vm: Machine, holder: Value, key: Value, facet: str = "value") -> Value:
    """ABSENT is among the options if there may be nothing. Options of the holder that are no objects are left out."""
    if (kept := _kept_with_handle(vm, holder, key)) is not None:
        return kept
    key, whole = as_key(vm, key)
    found = []
    for ref, guard in holder.options:
        for atom, key_guard in key.options if type(ref) is Ref else ():
            assert type(ref) is Ref
            term = terms.term_of_atom(vm.names, atom) if type(atom) is not Ref else whole
            numeric = type(atom) is Ref or atom.cls in (int, bool)
            if numeric and is_sequence(ref.obj):
                part = _position(vm, ref, atom, term, holder.order)
            else:
                untyped = numeric and ref.obj.cls is None
                negative = type(atom) is Const and untyped and (atom.value < 0 or is_changed(vm, ref.obj))
                part = _entry(vm, ref, Opaque(int) if negative else atom, term, holder.order, facet)
                part = (
                    part.on(holder.order & ~vm.names.mask("state", "nested") | read(vm, ref, ANY_KEY, "order"))
                    if untyped
                    else part
                )
            found.append(vm.under(part, vm.guards.both(guard, key_guard)))
    return vm.here(_as_one(vm, holder, whole, vm.join(*found))).on(holder.deps | key.deps)


def _as_one(vm: Machine, holder: Value, key_term: Term | None, found: Value) -> Value:
    """Objects with one term are one value, so a single test says whether it has the key."""
    known = {ref.term for ref in holder.refs}
    if len(holder.refs) < 2 or len(known) > 1 or not (found.may_be_absent and found.present.options):
        return found
    if any(ref.obj.cls is not dict or ref.obj.age != "shared" or is_changed(vm, ref.obj) for ref in holder.refs):
        return found
    if (term := terms.applied(vm.names, "in", terms.exact(key_term), known.pop())) is None:
        return found
    has = ask(vm, "truthy", term)
    return vm.join(vm.under(found.present, has), vm.under(MISSING, vm.guards.negation(has))).on(found.deps)


def field(vm: Machine, holder: Value, name: Hashable) -> Value:
    """The value of a field that the analysis itself put there."""
    return lookup(vm, holder, constant(name)).present
