"""The rule for a loop that sorts items into a dict of lists."""

from dataclasses import replace

from lockstep_smt.algebra.executor import mappings, sequences, shapes
from lockstep_smt.algebra.executor.equality import Equality
from lockstep_smt.algebra.executor.fold_rules import only_key
from lockstep_smt.algebra.executor.inputs import Inputs
from lockstep_smt.algebra.executor.loop_steps import Loop, State
from lockstep_smt.algebra.executor.merging import choose, merge
from lockstep_smt.algebra.executor.signals import Unsupported
from lockstep_smt.algebra.executor.values import Items, Map, Part, Seq, Value, options_of
from lockstep_smt.model import types
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term


def _slots(entry: Part) -> tuple[Part, ...] | None:
    """Those of the list under a key. There are none if the key is absent."""
    found = []
    for guard, option in options_of(entry.item) if entry.present is not t.FALSE else ():
        if not isinstance(option, Items | Seq) or option.cls is not list:
            return None
        found += [replace(p, present=entry.present & guard & p.present) for p in sequences.as_seq(option).parts]
    return tuple(found)


def _only_item(entry: Part) -> Value | None:
    lists = [(guard, option) for guard, option in options_of(entry.item) if not _is_empty(option)]
    if not lists or not all(isinstance(option, Items) and len(option.items) == 1 for _, option in lists):
        return None
    return merge((guard, option.items[0]) for guard, option in lists if isinstance(option, Items))


def _is_empty(value: Value) -> bool:
    return isinstance(value, Items) and not value.items


def grouping(loop: Loop) -> State | None:
    """From any state, an iteration does nothing, or appends one item to the list under one key, which it makes if need
    be. Which of these it does, the key and the item are the same as from an empty dict.
    """
    vm, x, [(ref, start), *others] = loop.vm, loop.first.slot, loop.start.items()
    if others or not isinstance(start, Map) or not (key := only_key(loop, loop.first)):
        return None
    at = start.part.opened().variables
    empty = replace(start, part=replace(start.part, present=t.FALSE), wide=None)
    if (earlier := _slots(start.part.at(at))) is None or (alone := loop.run_from({ref: empty}, x)) is None:
        return None
    made = alone.carried[ref]
    assert isinstance(made, Map)
    if (item := _only_item(entry := made.part.at(key))) is None:
        return None
    try:
        kinds = shapes.covering(map(shapes.type_of, (item, *(part.item for part in earlier))))
    except Unsupported:
        return None
    held = vm.once(lambda: Inputs(vm.text, arguments=(*vm.bound, *at)).value(types.ListOf(kinds), "group"))
    anything = Part(mappings.KEYS, at, vm.unknown("grouped", "Bool", *at), held, mappings.UNORDERED)
    if (result := loop.run_from({ref: replace(empty, part=anything)}, x)) is None:
        return None
    after = result.carried[ref]
    assert isinstance(after, Map) and isinstance(held, Seq)
    here: Term = entry.present & t.all_of(t.equal(one, other) for one, other in zip(at, key, strict=True))
    longer = sequences.concatenate(held, sequences.as_seq(Items((item,))))
    expected, actual = choose(here, choose(anything.present, longer, Items((item,))), held), after.part.at(at)
    claim = t.equal(actual.present, anything.present | here)
    claim &= t.implies(actual.present, Equality(vm.text, "identical")(actual.item, expected))
    if not vm.proves(
        "Can an iteration of the loop do more than append its item to one list?", t.implies(x.present, claim)
    ):
        return None
    added = replace(x, present=x.present & here, item=item)
    group = sequences.concatenate(Seq(earlier), Seq((added,)))
    present = start.part.at(at).present | t.exists(x.variables, added.present)
    return {ref: replace(empty, part=Part(mappings.KEYS, at, present, group, mappings.UNORDERED))}
