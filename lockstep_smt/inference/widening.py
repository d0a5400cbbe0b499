"""Join alternatives that differ in nothing that matters, as each branch in a row would double their number."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import TYPE_CHECKING

from lockstep_smt.inference.unknowns import Many, Open, Unknown, derived, origins_of, type_of
from lockstep_smt.model import types
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term
from lockstep_smt.symbolic.merging import merge
from lockstep_smt.symbolic.values import Alt, Const, Items, Sym, Table, Value

if TYPE_CHECKING:
    from lockstep_smt.inference.machine import NodeMachine

_MOST_KEPT_APART = 3


def widened(vm: NodeMachine, value: Value) -> Value:
    if not isinstance(value, Alt) or len(value.options) <= _MOST_KEPT_APART:
        return value
    has_many = any(isinstance(option, Many) for _, option in value.options)
    groups: dict[Hashable, list[tuple[Term, Value]]] = {}
    for guard, option in value.options:
        groups.setdefault(_kind(option, has_many), []).append((guard, option))
    if len(groups) == len(value.options):
        return value
    return merge((t.any_of(guard for guard, _ in group), _joined(vm, group)) for group in groups.values())


def _kind(option: Value, has_many: bool) -> Hashable:
    match option:
        case Unknown(echo=None):
            return option.type, frozenset(option.aliases), option.lost
        case Sym() | Const() if type_of(option) in (types.INT, types.FLOAT):
            return type_of(option), frozenset(), None
        case Many(_, cls) | Items(_, cls) if has_many:
            return Many, cls
        case Open():
            return Open
    return id(option)


def _joined(vm: NodeMachine, group: Sequence[tuple[Term, Value]]) -> Value:
    first, values = group[0][1], [value for _, value in group]
    if len(group) == 1:
        return first
    if isinstance(first, Many | Items):
        guards: dict[int, tuple[Term, Value]] = {}
        for guard, value in group:
            entries = value.entries if isinstance(value, Many) else [(t.TRUE, i) for i in getattr(value, "items", ())]
            for inner, item in entries:
                guards[id(item)] = guards.get(id(item), (t.FALSE,))[0] | (guard & inner), item
        return Many(tuple(guards.values()), first.cls)
    if isinstance(first, Open):
        opens = [(guard, value) for guard, value in group if isinstance(value, Open)]
        known = merge((guard, value.known) for guard, value in opens)
        if not isinstance(known, Table):
            return derived(type_of(first), *values)
        return Open(known, derived(first.rest.type, *(value.rest for _, value in opens)))
    vm.use(*values, inspecting=False)
    unknowns = [value for value in values if isinstance(value, Unknown)]
    return Unknown(
        type_of(first),
        getattr(first, "aliases", ()),
        nonnegative=all(map(is_nonnegative, values)),
        lost=getattr(first, "lost", None),
        fresh=all(value.fresh for value in unknowns),
        origins=origins_of(*unknowns),
    )


def is_nonnegative(number: Value) -> bool:
    return number.nonnegative if isinstance(number, Unknown) else isinstance(number, Const) and number.value >= 0
