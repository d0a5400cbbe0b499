"""Reading, slicing, storing and deleting items."""

from __future__ import annotations

import collections
import functools
from collections.abc import Hashable, Sequence
from types import GenericAlias
from typing import TYPE_CHECKING, cast

from lockstep_smt.effects.domain import loaded, terms
from lockstep_smt.effects.domain.names import Obj
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import (
    BOTTOM,
    NOTHING,
    Atom,
    Const,
    Ref,
    Value,
    constant,
    deps_of,
    opaque,
)
from lockstep_smt.effects.python import changes, containers, state_uses
from lockstep_smt.effects.python.arguments import given
from lockstep_smt.effects.python.code import user_method
from lockstep_smt.effects.python.conditions import is_container, or_default, or_else, stable_term
from lockstep_smt.effects.python.iteration import iterate, new_sequence
from lockstep_smt.effects.python.lookups import lookup
from lockstep_smt.effects.python.operators import MOST_TEXTS, NO_ITEMS, computed, typed
from lockstep_smt.effects.python.reading import inspect, is_sequence, read, term_of
from lockstep_smt.model import types

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine


def _fills_itself(obj: Obj) -> bool:
    declared = obj.cls is dict and obj.parent is not None and loaded.may_fill_itself(obj.parent.type, obj.key)
    return declared or loaded.is_subclass(obj.cls, collections.defaultdict)


def _access_kind(vm: Machine, atom: Atom, method: str) -> Hashable:
    if type(atom) is not Ref:
        return "scalar"
    obj = atom.obj
    if user_method(vm, obj.cls, method) or user_method(vm, obj.cls, "__missing__"):
        return "user", id(obj.cls)
    if _fills_itself(obj) or loaded.is_subclass(obj.cls, collections.Counter):
        return "defaults" if _fills_itself(obj) else "counter"
    plain = is_container(obj) or (obj.kind in ("made", "given") and obj.cls is None)
    return (
        "plain"
        if plain or (obj.kind != "wild" and vm.table.is_record(obj.cls))
        else ("library", obj.kind == "wild" or obj)
    )


def acts_on_lookup(vm: Machine, atom: Atom) -> bool:
    kind = _access_kind(vm, atom, "__getitem__")
    return kind in ("defaults", "counter") or (isinstance(kind, tuple) and kind[0] == "user")


def _required(vm: Machine, holder: Value, key: Value) -> Value:
    found = lookup(vm, holder, key)
    state_uses.got(vm, holder, key.constant, found, required=True)
    if found.may_be_absent:
        place, term = terms.key_of(key.only) if key.only else ANY_KEY, term_of(vm, key)
        reads = 0
        for ref in holder.refs:
            reads |= read(vm, ref, place, "has", term)
        vm.may_fail(holder.deps | key.deps | reads)
        vm.may_raise(found.deps)
        if type(holder.only) is Ref and reads and terms.exact(term):
            vm.state.facts |= {("has", vm.resolve(holder.only.obj), term)}
    # Nothing is in a loaded container that is empty, and that no code changes. A state has its schema's keys.
    vm.explained = not found.present.options and all(
        _is_empty_for_good(vm, ref.obj) or ref.obj.site in vm.states for ref in holder.refs
    )
    return vm.surely(found)


def _is_empty_for_good(vm: Machine, obj: Obj) -> bool:
    return obj.kind == "live" and type(obj.real) in (list, tuple, dict) and not obj.real


def plain_item(vm: Machine, holder: Value, key: Value) -> Value:
    """What `dict`, `list` and their standard relatives do."""
    obj = holder.refs[0].obj
    if user_method(vm, obj.cls, "__missing__"):
        return or_else(vm, lookup(vm, holder, key), lambda: vm.call_method(holder, "__missing__", given(key)))
    if loaded.is_subclass(obj.cls, collections.Counter):
        return or_default(vm, lookup(vm, holder, key), constant(0))
    if _fills_itself(obj):
        factory = vm.join(*(vm.open(ref.obj)[1].fields.get(loaded.Factory.KEY, BOTTOM) for ref in holder.refs)).present
        made = vm.call(factory.where(lambda atom: atom != NOTHING), given()) if factory.refs else BOTTOM
        return with_default(
            vm, holder, key, vm.join(made, lookup(vm, holder, key).present if obj.kind == "given" else BOTTOM)
        )
    return _required(vm, holder, key)


def with_default(vm: Machine, holder: Value, key: Value, default: Value) -> Value:
    """`setdefault`. If every default is alike, who comes first makes no difference to what is found."""
    found = lookup(vm, holder, key)
    if found.may_be_absent and default.options:
        changes.store(vm, holder, key, default, "adds")
        found = lookup(vm, holder, key, "default")
    return found.present


@functools.cache
def _list_of(item: type) -> GenericAlias:
    return GenericAlias(list, item)


def get_item(vm: Machine, holder: Value, key: Value) -> Value:
    def one(part: Value) -> Value:
        kind = _access_kind(vm, part.atoms[0], "__getitem__")
        if kind == "scalar":
            vm.may_fail(part.deps | key.deps)
            if (
                type(part.constant) is str
                and type(key.constant) is int
                and -len(part.constant) <= key.constant < len(part.constant)
            ):
                return constant(part.constant[key.constant])
            rest = part.where(lambda atom: atom != NOTHING)
            return (
                computed(vm, "item", str if rest.of_classes(str) and key.of_classes(int) else types.ANY, rest, key)
                if rest.options
                else BOTTOM
            )
        if part.refs[0].obj.real is list and type(key.only) is Ref and isinstance(item := key.only.obj.real, type):
            return vm.world.adopt(_list_of(item))
        if isinstance(kind, tuple) and (kind[0] == "library" or user_method(vm, part.refs[0].obj.cls, "__getitem__")):
            return vm.call_method(part, "__getitem__", given(key))
        if key.of_classes(slice):
            return get_slice(vm, part, [key] * 3)
        return plain_item(vm, part, key)

    return vm.each(holder, lambda atom: _access_kind(vm, atom, "__getitem__"), one)


def get_slice(vm: Machine, holder: Value, bounds: Sequence[Value]) -> Value:
    known = all(type(bound.only) is Const and bound.of_classes(int, type(None)) for bound in bounds)
    cut = slice(*(bound.constant for bound in bounds)) if known else None

    def one(part: Value) -> Value:
        if not part.refs:
            if (
                cut
                and cut.step != 0
                and len(part.options) <= MOST_TEXTS
                and all(type(a) is Const and a.cls is str for a in part.atoms)
            ):
                return vm.mapped(part, lambda atom: Const(cast(Const, atom).value[cut], str))
            return computed(vm, "slice", bytes if part.of_classes(bytes) else str, part, *bounds)
        obj = part.refs[0].obj
        if not (is_sequence(obj) or (obj.cls is None and obj.kind != "wild")) or user_method(
            vm, obj.cls, "__getitem__"
        ):
            return vm.call_method(part, "__getitem__", given(opaque(slice, deps_of(*bounds))))
        cls = tuple if loaded.is_subclass(obj.cls, tuple) else list if obj.cls else None
        if cut == slice(None) and cls:
            return containers.sequence_of(vm, cls, part)
        found = iterate(vm, part, at_once=True)
        if (
            cls
            and cut
            and cut.step != 0
            and found.entries is not None
            and not any(e.may_be_absent for e in found.entries)
        ):
            return new_sequence(vm, cls, *found.entries[cut])
        built = containers.sequence_of(vm, list, part)
        changes.remove(vm, built, opaque(int, deps_of(*bounds) | found.order))
        changes.change(
            vm,
            built,
            "removes",
            lambda _, cell: cell._replace(shuffled=cell.shuffled or cut is None or cut.step is not None),
        )
        whole = {stable_term(vm, ref) for ref in part.refs}
        term = (
            terms.applied(vm.names, "slice", whole.pop(), *(term_of(vm, b) for b in bounds))
            if len(whole) == 1
            else None
        )
        if cls is not list:
            containers.copy_into(vm, (result := vm.new(cls)).refs[0].obj, built)
            built = result if cls else vm.join(result, typed(vm, str, term, inspect(vm, part, *bounds).deps))
        if term is not None and cls is list and (own := built.refs[0].obj) in vm.state.heap:
            vm.state.heap[own] = vm.state.heap[own]._replace(term=term)
        return built

    return vm.each(holder.where(lambda atom: atom != NOTHING), lambda atom: type(atom) is Ref and id(atom.obj.cls), one)


def set_item(vm: Machine, holder: Value, key: Value, value: Value | None) -> None:
    """With no value, the entry is deleted."""
    method = "__delitem__" if value is None else "__setitem__"

    def one(part: Value) -> None:
        kind = _access_kind(vm, part.atoms[0], method)
        if kind == "scalar":
            vm.fail()
        elif isinstance(kind, tuple) and (kind[0] == "library" or user_method(vm, part.refs[0].obj.cls, method)):
            vm.call_method(part, method, given(key, *([] if value is None else [value])))
        else:
            plain_store(vm, part, key, value)

    vm.each(holder, lambda atom: _access_kind(vm, atom, method), one)


def plain_store(vm: Machine, holder: Value, key: Value, value: Value | None) -> None:
    if key.of_classes(slice):
        inserts = term_of(vm, key) == vm.names.term(NO_ITEMS)
        if not inserts:
            changes.remove(vm, holder, key)
        if value is not None:
            containers.extend(vm, holder, value)
            changes.change(vm, holder, "appends" if inserts else "reorders", lambda _, cell: changes.loosened(vm, cell))
    elif value is None:
        _required(vm, holder, key)
        changes.remove(vm, holder, key)
    else:
        changes.store(vm, holder, key, value)


def count(vm: Machine, holder: Value, key: Value, total: Value, amount: Value) -> None:
    """Add to an integer in an object. Such steps commute, if nothing comes between the read and the write."""
    changes.store(vm, holder, key, total._replace(deps=amount.deps), "counts")


def is_plain_holder(vm: Machine, ref: Ref) -> bool:
    return all(isinstance(_access_kind(vm, ref, name), str) for name in ("__getitem__", "__setitem__"))


def look_up_any(vm: Machine, *mappings: Value) -> None:
    """A library may look up any key, which some mappings answer by running code or by adding it."""
    for mapping in mappings:
        if (active := mapping.where(lambda atom: acts_on_lookup(vm, atom))).options:
            vm.sometimes(lambda: get_item(vm, active, opaque(str)))
