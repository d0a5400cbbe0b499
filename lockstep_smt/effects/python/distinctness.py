"""Whether a key tells the iterations of a loop apart, so that their order makes no difference."""

from __future__ import annotations

from typing import TYPE_CHECKING

from lockstep_smt.effects.domain import terms
from lockstep_smt.effects.domain.guards import ALWAYS, Guard
from lockstep_smt.effects.domain.names import Site, Term
from lockstep_smt.effects.domain.values import Const, Value
from lockstep_smt.effects.python.reading import inspect

if TYPE_CHECKING:
    from lockstep_smt.effects.python.machine import Machine


def picks_among(vm: Machine, count: int) -> list[Guard]:
    """Which of so many items this iteration has. No two iterations have the same."""
    picks, left = [], ALWAYS
    for place in range(count):
        choice = vm.maybe() if place + 1 < count else ALWAYS
        picks.append(vm.guards.both(left, choice))
        left = vm.guards.both(left, vm.guards.negation(choice))
    vm.picks[vm.context.loops[-1]] = picks
    return picks


def _is_own_constant(vm: Machine, key: Value, loop: Site) -> bool:
    if loop not in vm.picks or not all(type(atom) is Const for atom in key.atoms):
        return False
    found = [[atom[0] for atom, guard in key.options if vm.guards.meet(guard, pick)] for pick in vm.picks[loop]]
    keys = [each for some in found for each in some]
    return all(len(some) < 2 for some in found) and len(set(keys)) == len(keys)


def _has_its_cause(vm: Machine, key: Term | None, value: Value, loop: Site) -> bool:
    """Whether the key gives away the item from which an earlier loop made this iteration's, and all of the value."""
    tags = (term.args[2] for term in terms.recoverable(key) if term.op == "each" and term.args[0] == loop)
    if not any(isinstance(tag, tuple) and tag[0] == "was" and tag[-1] is True for tag in tags):
        return False
    deps, carrier = inspect(vm, value, mode="kept").deps, vm.names.term("each", loop, "item", None)
    causes = (source.subject for source in vm.names.sources_in(deps & vm.names.mask("each")))
    return not deps & vm.names.mask("varies") and all(leaf == carrier or leaf.args[0] != loop for leaf in causes)


def decides(vm: Machine, key: Value, term: Term | None, value: Value) -> bool:
    """Whether two iterations of the innermost loop have different keys, or else equal values."""
    loops = vm.context.loops
    return bool(loops) and (_is_own_constant(vm, key, loops[-1]) or _has_its_cause(vm, term, value, loops[-1]))
