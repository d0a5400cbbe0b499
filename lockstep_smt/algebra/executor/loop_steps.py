"""Run the body of a loop once, on an arbitrary item and a chosen state, and see what it does."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from lockstep_smt.algebra.executor import lists, mappings, sequences
from lockstep_smt.algebra.executor.callables import FROM_A_LOOP, Missing, Visitor
from lockstep_smt.algebra.executor.heap import Accesses
from lockstep_smt.algebra.executor.merging import merge
from lockstep_smt.algebra.executor.paths import Outcome
from lockstep_smt.algebra.executor.signals import Unsupported
from lockstep_smt.algebra.executor.values import Items, Map, Part, Ref, Seq, Table, Value, options_of
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Term

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.machine import Machine

State = Mapping[Ref, Value]


@dataclass(frozen=True)
class Step:
    """`carried` is what the body leaves for the next iteration, and `scratch` the variables that it sets afresh."""

    slot: Part
    carried: dict[Ref, Value]
    scratch: list[Ref]
    exits: list[Outcome]
    accesses: Accesses


def step(
    vm: Machine, slot: Part, visit: Visitor, state: State | None = None, given: Term = t.TRUE, over: Sequence[Term] = ()
) -> Step:
    """`given` is assumed besides the slot's presence, and may mention the further variables `over`."""
    depth = 0

    def body() -> None:
        nonlocal depth
        depth = len(vm.path)
        for ref, data in (state or {}).items():
            vm.write(ref, vm.item_of_list(data) if ref.is_variable else data)
        visit(vm.item_of_list(slot.item))

    with vm.assuming(slot.present & given, (*over, *slot.variables)), vm.watching(is_loop=True) as accesses:
        outcomes = vm.explore(body)
    writes = next((outcome.writes for outcome in outcomes if outcome.kind is None), {})

    def is_scratch(ref: Ref) -> bool:
        if not ref.is_variable:
            return False
        if all(isinstance(option, Missing) for _, option in options_of((state or {}).get(ref, ref.data))):
            return True
        return ref not in accesses.keys and ref in accesses.assigned and len(accesses.assigned[ref][0]) == depth

    scratch = [ref for ref in writes if is_scratch(ref)]
    carried = {ref: data for ref, data in writes.items() if ref not in scratch}
    for ref in carried:
        view = ref.view
        while view is not None:
            if view.parent in accesses.keys:
                raise Unsupported("a loop that reaches one object by two names")
            view = view.parent.view
    # What the body read before it changed something, the next iteration reads afterwards.
    for ref in accesses.keys:
        vm.check_fresh(ref)
    return Step(slot, carried, scratch, [outcome for outcome in outcomes if outcome.kind is not None], accesses)


def added_to(vm: Machine, old: Value, new: Value) -> list[tuple[Term, Seq]] | None:
    """What was appended to the old list to give the new, on each path. None if it changed in another way."""
    found: list[tuple[Term, Seq]] = []
    for guard, option in options_of(new):
        if option is old:
            continue
        if isinstance(old, Items) and isinstance(option, Items) and len(option.items) >= len(old.items):
            if any(kept is not item for kept, item in zip(option.items, old.items, strict=False)):
                return None
            found.append((guard, lists.general(vm, Items(option.items[len(old.items) :]))))
        elif isinstance(option, Seq) and option.grown is not None:
            earlier = added_to(vm, old, option.grown[0])
            if earlier is None:
                return None
            found.append((guard, sequences.concatenate(earlier[0][1], option.grown[1]) if earlier else option.grown[1]))
        else:
            return None
    return [(guard, added) for guard, added in found if added.parts]


def single_item(suffixes: list[tuple[Term, Seq]]) -> Part | None:
    """When and what one iteration appends, if that is never more than one item."""
    parts = [(guard, part) for guard, suffix in suffixes for part in suffix.parts]
    if not parts or len(parts) != len(suffixes) or any(part.variables for _, part in parts):
        return None
    present = t.any_of(guard & part.present for guard, part in parts)
    return Part(None, (), present, merge((guard, part.item) for guard, part in parts), ())


class Loop:
    """One part of a loop, with the state before it (`start`) and after its body ran on any one slot (`after_one`).

    States are frozen, with each dict and set as a Map.
    """

    def __init__(self, vm: Machine, part: Part, visit: Visitor, first: Step) -> None:
        self.vm, self.part, self.visit, self.first = vm, part, visit, first
        self.scratch = dict.fromkeys(first.scratch)
        self.start: dict[Ref, Value] = {}
        self.after_one: dict[Ref, Value] = {}
        for ref, new in first.carried.items():
            old = vm.lend(ref.data) if ref.is_variable else vm.pick(ref.data)
            if isinstance(old, Table | Map):
                old, new = mappings.unified(vm.text, vm.lend(old), vm.lend(new))
            elif ref.is_variable:
                new = vm.lend(new)
            elif not isinstance(old, Items | Seq):
                raise Unsupported("a loop of any length that changes an object's fields")
            self.start[ref], self.after_one[ref] = old, new

    def run_from(self, state: State, slot: Part, given: Term = t.TRUE, over: Sequence[Term] = ()) -> Step | None:
        """The body's step from another state, or None if it leaves the loop or changes something new."""
        result = step(self.vm, slot, self.visit, {**dict.fromkeys(self.scratch, FROM_A_LOOP), **state}, given, over)
        self.scratch.update(dict.fromkeys(ref for ref in result.scratch if ref not in self.start))
        if result.exits or result.carried.keys() != self.start.keys():
            return None
        carried = {}
        for ref, data in result.carried.items():
            old = self.start[ref]
            if isinstance(old, Map):
                data = self.vm.freeze(data)
                if mappings.key_type_of(old, data) != old.key_type:
                    return None
                data = mappings.as_map(data, old.key_type, self.vm.text)
            carried[ref] = self.vm.lend(data) if ref.is_variable else data
        return replace(result, carried=carried)


def install(vm: Machine, state: State, scratch: Sequence[Ref]) -> None:
    for ref in scratch:
        vm.write(ref, FROM_A_LOOP)
    for ref, data in state.items():
        if ref.is_variable:
            vm.assign(ref, vm.item_of_list(data))
        else:
            vm.change(ref, data)
