"""Dicts and their standard relatives, and sets."""

from __future__ import annotations

import collections
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import loaded
from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import NONE, Ref, Value, constant, opaque
from lockstep_smt.effects.library.reductions import ranked
from lockstep_smt.effects.library.rules import RULES, Rule, needed, rule
from lockstep_smt.effects.python import changes, conditions, containers, state_uses, subscripts
from lockstep_smt.effects.python.arguments import Args
from lockstep_smt.effects.python.iteration import elements, view
from lockstep_smt.effects.python.lookups import field, lookup
from lockstep_smt.effects.python.loops import for_each
from lockstep_smt.effects.python.machine import NotUnderstood
from lockstep_smt.effects.python.reading import inspect, is_sequence, is_set

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine


@rule("builtins.dict.{update,__init__}", flexible=True)
def _update(vm: Machine, args: Args) -> Value:
    target, *sources = args.positional
    for source in (*sources, args.more):
        containers.update(vm, target, source)
    containers.update(vm, target, args.more_keywords, as_mapping=True)
    for name, value in args.keywords.items():
        conditions.branch(
            vm,
            conditions.presence(vm, value),
            lambda: changes.set_field(vm, target, name, vm.here(value.present)),  # noqa: B023
            lambda: None,
        )
    return NONE


def _building(cls: type) -> Rule:
    def build(vm: Machine, args: Args) -> Value:
        _update(vm, args.after(built := vm.new(cls)))
        return built

    return build


rule("builtins.dict", flexible=True)(_building(dict))
rule("collections.OrderedDict", flexible=True)(_building(collections.OrderedDict))
rule("builtins.{dict.copy,set.copy,frozenset.copy}", "untyped.copy")(
    lambda vm, args: containers.copy_of(vm, args.positional[0])
)


@rule("collections.defaultdict")
def _defaultdict(vm: Machine, args: Args) -> Value:
    built = vm.new(collections.defaultdict, Cell({loaded.Factory.KEY: args.get(0) or NONE}))
    _update(vm, args.dropping(1).after(built))
    return built


@rule("builtins.dict.fromkeys", "collections.OrderedDict.fromkeys")
def _from_keys(vm: Machine, args: Args) -> Value:
    built = vm.new(dict)
    for_each(vm, needed(args, 1), lambda key: changes.store(vm, built, key, args.get(2) or NONE, "adds"))
    return built


@rule("builtins.dict.get")
def _get(vm: Machine, args: Args) -> Value:
    found = lookup(vm, args.positional[0], key := needed(args, 1, "key"))
    state_uses.got(vm, args.positional[0], key.constant, found, required=False)
    return conditions.or_default(vm, found, args.get(2, "default") or NONE)


for _part in ("keys", "values", "items"):
    rule(f"builtins.dict.{_part}")(lambda vm, args, part=_part: view(vm, args.positional[0], part))
rule("builtins.dict.setdefault")(
    lambda vm, args: subscripts.with_default(vm, args.positional[0], needed(args, 1), args.get(2) or NONE)
)
rule("builtins.dict.__contains__")(
    lambda vm, args: conditions.presence(vm, lookup(vm, args.positional[0], needed(args, 1), "has"))
)


@rule("builtins.dict.pop")
def _pop(vm: Machine, args: Args) -> Value:
    holder, key, default = args.positional[0], needed(args, 1), args.get(2, "default")
    found = lookup(vm, holder, key)
    if default is None:
        vm.may_fail(found.deps if found.may_be_absent else 0)
    changes.remove(vm, holder, key)
    return found.present if default is None else conditions.or_default(vm, found, default)


@rule("builtins.dict.popitem", "builtins.set.pop")
def _pop_any(vm: Machine, args: Args) -> Value:
    holder = args.positional[0]
    item, found = elements(vm, holder if all(is_set(ref.obj) for ref in holder.refs) else view(vm, holder, "items"))
    vm.may_fail(found.shape)
    changes.remove(vm, holder, opaque(object, found.order))
    return item.on(found.order | found.shape)


@rule("collections.OrderedDict.move_to_end")
def _move(vm: Machine, args: Args) -> Value:
    deps = inspect(vm, *args.values()[1:]).deps
    changes.change(
        vm, args.positional[0], "reorders", lambda _, cell: cell._replace(shuffled=True, order=cell.order | deps)
    )
    return NONE


@rule("collections.Counter.{update,subtract,__init__}")
def _tally(vm: Machine, args: Args) -> Value:
    counter, source = args.positional[0], args.get(1)

    def add(key: Value, amount: Value) -> None:
        if any(type(atom) is not Ref and atom.cls is float for atom in amount.atoms):
            # Floats round, so their order matters.
            changes.store(vm, counter, key, opaque(float, amount.deps | lookup(vm, counter, key).deps))
        else:
            subscripts.count(vm, counter, key, opaque(int), amount)

    def count(key: Value) -> None:
        is_mapping = source and any(loaded.is_subclass(r.obj.cls, dict) or r.obj.cls is None for r in source.refs)
        amounts = lookup(vm, source, key).present if source and is_mapping else constant(1)
        if any(conditions.is_container(ref.obj) and ref.obj.cls is not None for ref in amounts.refs):
            raise NotUnderstood("a Counter is given something other than numbers")
        add(key, amounts)

    if source is not None:
        for_each(vm, source, count)
    for name, value in args.keywords.items():
        add(constant(name), value)
    return NONE


@rule("collections.Counter")
def _counter(vm: Machine, args: Args) -> Value:
    _tally(vm, args.after(built := vm.new(collections.Counter)))
    return built


@rule("collections.Counter.most_common")
def _most_common(vm: Machine, args: Args) -> Value:
    items = ranked(vm, view(vm, args.positional[0], "items"), lambda pair: field(vm, pair, 1))
    return items if args.get(1, "n") is None else subscripts.get_slice(vm, items, [NONE, needed(args, 1, "n"), NONE])


rule("collections.Counter.total")(lambda vm, args: opaque(int, inspect(vm, args.positional[0], mode="compared").deps))
rule("builtins.set")(lambda vm, args: containers.set_of(vm, set, *args.positional))
rule("builtins.frozenset")(lambda vm, args: containers.set_of(vm, frozenset, *args.positional))


@rule("builtins.set.add")
def _add(vm: Machine, args: Args) -> Value:
    untyped = any(ref.obj.cls is None for ref in args.positional[0].refs)
    changes.store(vm, args.positional[0], item := needed(args, 1), item, "sets" if untyped and item.refs else "adds")
    return NONE


@rule("builtins.set.{update,__init__}", flexible=True)
def _add_all(vm: Machine, args: Args) -> Value:
    for source in (*args.positional[1:], *([args.more] if args.more.options else [])):
        containers.add_all(vm, args.positional[0], source)
    return NONE


@rule("builtins.set.discard")
def _discard(vm: Machine, args: Args) -> Value:
    changes.remove(vm, args.positional[0], needed(args, 1))
    return NONE


@rule("builtins.set.remove", "untyped.remove")
def _remove(vm: Machine, args: Args) -> Value:
    present = conditions.contains(vm, needed(args, 1), args.positional[0])
    vm.may_fail(present.deps)
    untyped = any(ref.obj.cls is None for ref in args.positional[0].refs)
    changes.remove(vm, args.positional[0], opaque(object, present.deps) if untyped else needed(args, 1))
    return NONE


@rule("builtins.set.{difference_update,intersection_update}", flexible=True)
def _remove_all(vm: Machine, args: Args) -> Value:
    others = [containers.set_of(vm, set, value) for value in args.values()[1:]]
    changes.remove(vm, args.positional[0], opaque(object, inspect(vm, *others, mode="compared").deps))
    return NONE


def _combining(adds: bool, removes: bool) -> Rule:
    def combine(vm: Machine, args: Args) -> Value:
        built = containers.set_of(vm, set, *(args.values() if adds else args.positional[:1]))
        if removes:
            _remove_all(vm, args.after(built))
        return built

    return combine


for _cls in ("set", "frozenset"):
    rule(f"builtins.{_cls}.union", flexible=True)(_combining(True, False))
    rule(f"builtins.{_cls}.{{difference,intersection}}", flexible=True)(_combining(False, True))
    rule(f"builtins.{_cls}.symmetric_difference")(_combining(True, True))


@rule(
    "builtins.set.{issubset,issuperset,isdisjoint}",
    "builtins.frozenset.{issubset,issuperset,isdisjoint}",
    "collections.abc.KeysView.isdisjoint",
)
def _related(vm: Machine, args: Args) -> Value:
    return vm.unknown_truth(
        inspect(vm, *(containers.set_of(vm, set, value) for value in args.values()), mode="compared").deps
    )


@rule("untyped.pop")
def _pop_untyped(vm: Machine, args: Args) -> Value:
    by_key = args.get(1) is not None and not needed(args, 1).of_classes(int)
    return _pop(vm, args) if by_key or args.get(2) is not None else RULES["builtins.list.pop"](vm, args)


@rule("untyped.update", flexible=True)
def _update_untyped(vm: Machine, args: Args) -> Value:
    of_items = any(
        is_set(ref.obj) or (is_sequence(ref.obj) and not elements(vm, value)[0].refs)
        for value in args.positional[1:]
        for ref in value.refs
    )
    return _add_all(vm, args) if of_items else _update(vm, args)
