"""Functions as values: `functools`, `operator`, and decorators that retry."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import (
    NONE,
    Ref,
    Value,
    opaque,
)
from lockstep_smt.effects.library.rules import RULES, Rule, needed, rule
from lockstep_smt.effects.python import changes, conditions, operators, subscripts
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.exceptions import attempt
from lockstep_smt.effects.python.iteration import new_sequence
from lockstep_smt.effects.python.lookups import field
from lockstep_smt.effects.python.loops import repeat
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.made_once import first_come, made_once
from lockstep_smt.effects.python.tasks import awaited

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine


class Getter:
    """What `itemgetter`, `attrgetter` and `wraps` return."""


@rule("functools.partial")
def _partial(vm: Machine, args: Args) -> Value:
    keywords = vm.new(dict, Cell(dict(args.keywords.items())))
    fields = {"func": needed(args, 0), "args": new_sequence(vm, tuple, *args.positional[1:]), "keywords": keywords}
    return vm.new(functools.partial, Cell(dict(fields.items())))


def _getter(kind: str) -> Rule:
    return lambda vm, args: vm.new(Getter, Cell(dict(enumerate(args.positional))), kind)


for _kind in ("operator.itemgetter", "operator.attrgetter", "functools.wraps"):
    rule(_kind)(_getter(_kind))


@rule(f"{__name__}.Getter.__call__")
def _get(vm: Machine, args: Args) -> Value:
    getter, value = args.positional[0], needed(args, 1)
    return vm.each(getter, lambda atom: atom, lambda one: _got(vm, one, value))


def _got(vm: Machine, getter: Value, value: Value) -> Value:
    obj, cell = vm.open(getter.refs[0].obj)
    keys = [field(vm, getter, place) for place in cell.fields]
    if obj.real == "functools.wraps":
        changes.set_field(
            vm,
            value.where(lambda a: type(a) is Ref and a.obj.kind == "made"),
            "__name__",
            vm.attribute(keys[0], "__name__").present,
        )
        return value
    if obj.real == "operator.attrgetter" and any("." in str(key.constant) for key in keys):
        raise NotUnderstood("a dotted `attrgetter` is not understood")
    parts = [
        subscripts.get_item(vm, value, key)
        if obj.real == "operator.itemgetter"
        else RULES["builtins.getattr"](vm, given(value, key))
        for key in keys
    ]
    return parts[0] if len(parts) == 1 else new_sequence(vm, tuple, *parts)


@rule("operator.{itemgetter.__call__,attrgetter.__call__}")
def _get_loaded(vm: Machine, args: Args) -> Value:
    def one(getter: Value) -> Value:
        cls, keys = getter.refs[0].obj.real.__reduce__()
        return _got(vm, _getter(f"operator.{cls.__name__}")(vm, given(*map(vm.world.adopt, keys))), needed(args, 1))

    return vm.each(args.positional[0], lambda atom: atom, one)


def _operator(name: str, in_place: bool) -> Rule:
    def apply(vm: Machine, args: Args) -> Value:
        return (
            operators.binary(vm, name, *args.positional[:2], in_place=in_place)
            if len(args.positional) == 2
            else vm.fail()
        )

    return apply


for _name in operators.OPERATORS.values():
    rule(f"_operator.{_name}{'_' * (_name in ('or', 'and'))}")(_operator(_name, False))
    rule(f"_operator.i{_name}")(_operator(_name, True))
for _name, _op in {"eq": "==", "lt": "<", "gt": ">", "le": "<=", "ge": ">="}.items():
    rule(f"_operator.{_name}")(lambda vm, args, op=_op: conditions.compare(vm, op, needed(args, 0), needed(args, 1)))
rule("_operator.concat")(_operator("add", False))
rule("_operator.iconcat")(_operator("add", True))
rule("_operator.getitem")(lambda vm, args: subscripts.get_item(vm, needed(args, 0), needed(args, 1)))


@rule("_operator.{setitem,delitem}")
def _setitem(vm: Machine, args: Args) -> Value:
    subscripts.set_item(vm, needed(args, 0), needed(args, 1), args.get(2))
    return NONE


def retried(vm: Machine, function: Value, args: Args) -> Value:
    """It may have failed part of the way, any number of times, before the call that counts."""

    def failing() -> None:
        vm.state = attempt(vm, lambda: awaited(vm, vm.call(function, args))).state

    repeat(vm, failing)
    return vm.call(function, args)


def _equal_keys(vm: Machine, real: Any, args: Args) -> int:
    """2, 2.0 and True are one key, so the first call decides what the others get."""
    vm.touch(keys := vm.names.obj(("cache keys", id(real)), "internal", name=f"the cache of {real.__name__}"))
    named = (*enumerate(args.positional), *args.keywords.items())
    numbers = {
        name: [a.cls for a in value.atoms if type(a) is not Ref and a.cls in (int, float, bool)]
        for name, value in named
    }
    vm.world.put(keys, Cell({name: vm.join(*map(opaque, found)) for name, found in numbers.items() if found}))
    if all(len(held.present.atoms) < 2 for held in vm.world.stored[keys].fields.values()):
        return 0
    return first_come(vm, keys, "it takes equal numbers of two classes for one key")


def cached_call(vm: Machine, wrapper: Value, args: Args) -> Value:
    """`lru_cache`."""
    real = wrapper.refs[0].obj.real
    cache = vm.names.obj(("cache", id(real)), "internal", name=f"the cache of {real.__name__}")
    result = made_once(vm, cache, lambda: vm.call(vm.world.adopt(real.__wrapped__), args))
    return result if real.cache_parameters()["typed"] else result.on(_equal_keys(vm, real, args))


@rule("functools.singledispatch.<locals>.wrapper", flexible=True)
def _dispatched(vm: Machine, args: Args) -> Value:
    functions = dict.fromkeys(args.positional[0].refs[0].obj.real.registry.values())
    return vm.call(vm.join(*map(vm.world.adopt, functions)).on(args.values()[1].deps), args.dropping(1))
