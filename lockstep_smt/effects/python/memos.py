"""Caches. If every value stored in an object is one function of its key, a hit and a miss lead to the same value.

A lookup in such an object depends only on whether the key is there yet, by a source with the facet "probe". Where the
paths of a hit and a miss join with one term, that dependence ends. Anywhere else it stays, and is a race.
"""

from __future__ import annotations

from collections.abc import Hashable
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import terms
from lockstep_smt.effects.domain.names import Obj, Term
from lockstep_smt.effects.domain.terms import ANY_KEY
from lockstep_smt.effects.domain.values import MISSING, NONE, Atom, Const, Value
from lockstep_smt.effects.python.reading import term_of
from lockstep_smt.model.keys import Key, may_be_equal

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine


def remember(vm: Machine, obj: Obj, key: Hashable, key_term: Term | None, stored: Term | None) -> None:
    """Note a change. `stored` is None unless it gives the key a value with that term."""
    names = vm.names
    if isinstance(key, Key):
        key, wanted = ANY_KEY, terms.timeless(names, key_term)
        stored = _abstracted(vm, stored, wanted) if wanted is not None else None
    function = stored if stored is not None and not stored.leaves else None
    vm.world.add_to(vm.world.memos.setdefault(obj, {}).setdefault(key, set()), function, obj)


def _abstracted(vm: Machine, stored: Term | None, key: Term) -> Term | None:
    """A key that is a tuple stands for its parts too."""
    names, whole = vm.names, vm.names.term("key")
    places = enumerate(key.args if key.op == "tuple" else ())
    parts = {part: names.term("item", whole, names.term("const", n)) for n, part in places if part.leaves} | {
        key: whole
    }
    if key.op == "text" and len(varying := [part for part in key.args if type(part) is Term]) == 1:
        parts[varying[0]] = names.term("inside", whole, *(part if type(part) is str else None for part in key.args))
    return terms.rewritten(names, stored, lambda part: parts.get(part, part))


def _instance(vm: Machine, function: Term | None, key: Term | None) -> Term | None:
    def change(part: Term) -> Term | None:
        if key is not None and part.op in ("item", "inside") and part.args[0].op == "key":
            if part.op == "item" and key.op == "tuple" and part.args[1].op == "const":
                return key.args[part.args[1].args[0]] if part.args[1].args[0] in range(len(key.args)) else None
            if part.op == "inside":
                fits = key.op == "text" and tuple(p if type(p) is str else None for p in key.args) == part.args[1:]
                return key.args[part.args[1:].index(None)] if fits else None
        return key if part.op == "key" else part

    return terms.exact(terms.rewritten(vm.names, function, change))


def cached_term(vm: Machine, obj: Obj, key: Hashable, key_term: Term | None, found: Value) -> Term | None:
    """The term of all that a lookup can find, if the object is a cache at this key."""
    world, wanted = vm.world, terms.timeless(vm.names, key_term)
    loaded = world.initial(obj)
    if obj.kind not in ("live", "variable") or obj in world.removed or wanted is None or loaded.rest.options:
        return None
    if any(may_be_equal(key, own) and held not in (NONE, MISSING) for own, held in loaded.fields.items()):
        return None
    slots = {own: functions for own, functions in world.memos.get(obj, {}).items() if may_be_equal(key, own)}
    general = slots.pop(ANY_KEY, set())
    if len(general) > 1 or (isinstance(key, Key) and not general):
        return None
    results = {_instance(vm, function, wanted) for function in general}
    for own, functions in slots.items():
        if not isinstance(key, Key):
            results |= functions
        elif functions != {_instance(vm, next(iter(general)), vm.names.term("const", own))}:
            return None
    # Two tasks that both miss make two objects, which shows if anything changes one.
    pending = [ref.obj for ref in found.refs]
    for part in pending:
        vm.touch(part)
        pending += [inner for _, inner in world.parts(part) if inner not in pending and part.kind != "live"]
    world.cached.update(part for part in pending if part.site is not None)
    return results.pop() if len(results) == 1 and not any(part in world.changed for part in pending) else None


def without_probes(vm: Machine, value: Value, control: int) -> Value:
    probes = value.deps & vm.names.mask("read", "probe") & ~control
    if not probes or not value.options:
        return value
    found = {terms.timeless(vm.names, term_of(vm, value._replace(options=(option,)))) for option in value.options}
    if len(found) > 1 or (term := found.pop()) is None:
        return value

    # What is done with it next may fill another cache, so its options need one term between them.
    def shared(atom: Atom) -> Atom:
        return atom._replace(term=term) if type(atom) is not Const and atom[0] not in vm.state.heap else atom

    return vm.mapped(value, shared)._replace(deps=value.deps & ~probes)


def forget_probes(vm: Machine, control: int) -> None:
    variables = vm.state.variables
    variables.update({name: without_probes(vm, value, control) for name, value in variables.items()})
