"""Loops over containers of any size. A rule gives the state after the loop in closed form, if its conditions hold."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from lockstep_smt.algebra.executor import lists, sequences
from lockstep_smt.algebra.executor.callables import Missing, Visitor
from lockstep_smt.algebra.executor.commuting_loops import commuting
from lockstep_smt.algebra.executor.fold_rules import by_position, growth, pointwise, selection, summation
from lockstep_smt.algebra.executor.grouping_loops import grouping
from lockstep_smt.algebra.executor.loop_steps import Loop, Step, added_to, install, single_item, step
from lockstep_smt.algebra.executor.signals import BREAK, DeadPath, Exit, Unsupported
from lockstep_smt.algebra.executor.values import Const, Items, Part, Ref, Seq
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.terms import Substitution, Term

if TYPE_CHECKING:
    from lockstep_smt.algebra.executor.machine import Machine

NO_RULE = "a loop of any length that is no map, filter, search or grouping, and whose iterations may not commute"
_RULES = (pointwise, by_position, grouping, growth, summation, selection, commuting)


def run_loop(vm: Machine, sequence: Seq, visit: Visitor) -> None:
    if _only_appends(vm, sequence, visit):
        return
    for part in sequences.in_runs(sequence.parts):
        vm.merged(lambda: _run_part(vm, part, visit))  # noqa: B023


def _only_appends(vm: Machine, sequence: Seq, visit: Visitor) -> bool:
    """If the body appends to lists that it never reads, iterations are independent: each slot gives its own slots."""
    recorded = len(vm.failures)
    steps: list[Step] = []
    added: list[dict[Ref, list[tuple[Term, Seq]]]] = []
    for part in [*sequence.parts, *([sequence.indexed] if sequence.indexed not in (None, *sequence.parts) else [])]:
        assert part is not None
        steps.append(result := step(vm, part.opened(), visit))
        added.append({})
        for ref, new in result.carried.items():
            blind = not ref.is_variable and ref not in result.accesses.keys
            # The old list must be one alternative, or the new one could not be told from it.
            if not blind or not isinstance(ref.data, Items | Seq) or (suffixes := added_to(vm, ref.data, new)) is None:
                break
            added[-1][ref] = suffixes
        if result.exits or len(added[-1]) < len(result.carried):
            del vm.failures[recorded:]
            return False
    state = {}
    for ref in dict.fromkeys(ref for suffixes in added for ref in suffixes):
        made = [_emitted(result.slot, suffixes.get(ref, [])) for result, suffixes in zip(steps, added, strict=True)]
        new = Seq(tuple(part for parts in made[: len(sequence.parts)] for part in parts))
        if all(
            [(part.variables, part.present) for part in parts] == [(result.slot.variables, result.slot.present)]
            for parts, result in zip(made, steps, strict=True)
        ):
            indexed = sequence.indexed and made[[*sequence.parts, sequence.indexed].index(sequence.indexed)][0]
            new = replace(new, length=sequence.length, indexed=indexed)
        if [[(part.present, part.item) for part in parts] for parts in made] == [
            [(result.slot.present, result.slot.item)] for result in steps
        ]:
            new = replace(sequence, cls=list, grown=None)
        state[ref] = lists.joined(vm, ref.data, new)
    install(vm, state, [ref for result in steps for ref in result.scratch])
    return True


def _emitted(slot: Part, suffixes: list[tuple[Term, Seq]]) -> list[Part]:
    if (single := single_item(suffixes)) is not None:
        return [replace(slot, present=slot.present & single.present, item=single.item)]
    return [
        Part(
            (slot.tag, inner.tag if inner.variables else place),
            slot.variables + inner.variables,
            slot.present & guard & inner.present,
            inner.item,
            slot.rank + inner.rank,
        )
        for guard, suffix in suffixes
        for place, inner in enumerate(map(Part.opened, suffix.parts))
    ]


def _run_part(vm: Machine, part: Part, visit: Visitor) -> None:
    if not part.variables:
        if vm.branch(part.present):
            visit(vm.item_of_list(part.item))
        return
    first = step(vm, part.opened(), visit)
    if not first.carried:
        _search(vm, part, visit, first)
        return
    if first.exits:
        raise Unsupported("a loop of any length that both changes something and may stop early")
    loop = Loop(vm, part, visit, first)
    for rule in _RULES:
        recorded = len(vm.failures)
        if (state := rule(loop)) is not None:
            install(vm, state, list(loop.scratch))
            return
        del vm.failures[recorded:]
    raise Unsupported(NO_RULE)


def _beaten(vm: Machine, part: Part, leaves_at: Callable[[Part], Term]) -> Term | None:
    """Whether some slot beats the enclosing loop's, if leaving is a strict order on slots: the container is
    finite, so what is beaten at all is beaten by a slot that nothing beats.
    """
    own = vm.bound[-len(part.variables) :]
    if [each.sort for each in own] != [each.sort for each in part.variables]:
        return None

    def beats(winner: Part, loser: Part) -> Term:
        return winner.present & Substitution(dict(zip(own, loser.variables, strict=True)))(leaves_at(winner))

    mine, x, y, z = part.at(own), part.opened(), part.opened(), part.opened()
    if not vm.evident(mine.present) or leaves_at(x).quantified or not _compares_order(leaves_at(x)):
        return None
    claim = ~beats(x, x) & t.implies(x.present & beats(y, x) & beats(z, y), beats(z, x))
    if not vm.proves("Can the test of the loop be other than a strict order?", claim, anywhere=True):
        return None

    def axiom(best: Part) -> Term:
        return t.implies(beats(y, mine), beats(best, mine)) & ~(beats(best, mine) & beats(y, best))

    best = sequences.chosen_slot(vm, part, (), axiom)
    return beats(best, mine)


def _compares_order(test: Term) -> bool:
    return any(term.op in ("<", "<=") for term in t.subterms([test]))


def _leaves_alike(first: Step) -> bool:
    """Whether it makes no difference at which slot it leaves, as for `any` or `return False`."""
    [only, *others] = first.exits
    unset = all(ref.is_variable and isinstance(ref.data, Missing) for ref in only.writes)
    return (
        not others
        and unset
        and isinstance(only.value, Const)
        and only.kind != BREAK
        and not isinstance(only.kind, type)
    )


def _search(vm: Machine, part: Part, visit: Visitor, first: Step) -> None:
    """The body changes nothing until it leaves the loop, so only the first slot where it leaves matters."""
    leaves = t.any_of(outcome.condition for outcome in first.exits)

    def leaves_at(slot: Part) -> Term:
        return Substitution(dict(zip(first.slot.variables, slot.variables, strict=True)))(leaves)

    install(vm, {}, first.scratch)
    beaten = _beaten(vm, part, leaves_at)
    if vm.branch(sequences.some([part], leaves_at) if beaten is None else beaten):
        if _leaves_alike(first):
            install(vm, {}, list(first.exits[0].writes))
            raise Exit(first.exits[0].kind, first.exits[0].value)
        visit(vm.item_of_list(sequences.first_slot(vm, part, leaves_at).item))
        raise DeadPath
