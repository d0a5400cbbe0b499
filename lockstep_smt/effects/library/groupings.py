"""The functions of `itertools` that put the items of iterables into tuples or groups."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from lockstep_smt.effects.domain.cells import Cell
from lockstep_smt.effects.domain.values import BOTTOM, NONE, NOTHING, Value, deps_of
from lockstep_smt.effects.library.rules import Rule, needed, only, rule
from lockstep_smt.effects.library.sequences import iterator_over
from lockstep_smt.effects.python import changes, conditions, containers
from lockstep_smt.effects.python.arguments import Args, given
from lockstep_smt.effects.python.iteration import elements, new_sequence
from lockstep_smt.effects.python.loops import for_each
from lockstep_smt.effects.python.reading import inspect

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine


def _some_of(vm: Machine, cls: type, held: Value, deps: int) -> Value:
    """Any number of these, chosen and arranged by `deps`."""
    return vm.new(cls, Cell(rest=held.on(deps), shape=deps, repeats=True))


@rule("itertools.product")
def _product(vm: Machine, args: Args) -> Value:
    only(args, len(args.positional))
    lists, rows = [containers.sequence_of(vm, list, each) for each in args.positional], new_sequence(vm, list)

    def from_(chosen: tuple[Value, ...]) -> None:
        if len(chosen) == len(lists):
            changes.append(vm, rows, new_sequence(vm, tuple, *chosen))
        else:
            for_each(vm, lists[len(chosen)], lambda item: from_((*chosen, item)))

    from_(())
    changes.change(vm, rows, "appends", lambda _, cell: cell._replace(repeats=True))
    return iterator_over(vm, rows)


def _by_place(extra: Callable[[Args], Value], count: int | None) -> Rule:
    """Tuples of the items of the first `count` arguments, which come together by their places."""

    def grouped(vm: Machine, args: Args) -> Value:
        found = [elements(vm, each) for each in args.positional[:count]]
        deps = deps_of(*args.values())
        for _, iteration in found:
            deps |= iteration.shape | iteration.order
        row = _some_of(vm, tuple, vm.join(extra(args), *(held for held, _ in found)), deps)
        vm.escape(row)
        return iterator_over(vm, _some_of(vm, list, row, deps))

    return grouped


rule("itertools.{combinations,combinations_with_replacement,permutations,pairwise,batched}")(
    _by_place(lambda _: BOTTOM, 1)
)
rule("itertools.zip_longest")(_by_place(lambda args: args.keywords.get("fillvalue", NONE), None))


@rule("itertools.groupby")
def _groupby(vm: Machine, args: Args) -> Value:
    items, function = containers.sequence_of(vm, list, needed(args, 0, "iterable")), args.get(1, "key") or NONE
    keys = new_sequence(vm, list)

    def add_key(item: Value) -> None:
        if (key := item if function.only == NOTHING else vm.call(function, given(item))).options:
            changes.append(vm, keys, key)

    for_each(vm, items, add_key)
    (held, found), (key, _) = elements(vm, items), elements(vm, keys)
    deps = found.shape | found.order | inspect(vm, key, mode="compared").deps
    groups = new_sequence(vm, list)
    for_each(
        vm,
        _some_of(vm, list, key, deps),
        lambda each: changes.append(vm, groups, new_sequence(vm, tuple, each, _some_of(vm, list, held, deps))),
    )
    return iterator_over(vm, groups)


def _while(vm: Machine, args: Args) -> Value:
    items, deps = containers.sequence_of(vm, list, needed(args, 1)), [0]

    def test(item: Value) -> None:
        deps[0] |= conditions.truth(
            vm, item if args.positional[0].only == NOTHING else vm.call(args.positional[0], given(item))
        ).deps

    for_each(vm, items, test)
    held, found = elements(vm, items)
    return iterator_over(vm, _some_of(vm, list, held, deps[0] | found.shape | found.order))


rule("itertools.{takewhile,dropwhile,filterfalse}")(_while)
