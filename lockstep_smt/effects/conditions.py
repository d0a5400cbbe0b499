"""Guards as the model's conditions."""

import itertools
from collections.abc import Hashable, Sequence

from lockstep_smt.effects.domain.guards import ALWAYS, NEVER, Guard
from lockstep_smt.effects.domain.names import bits
from lockstep_smt.effects.python.machine import Machine
from lockstep_smt.model import conditions as c
from lockstep_smt.model.conditions import Condition, Doubt, Pick, Test

_LARGEST = 200


def exclusive(vm: Machine, necessary: Sequence[Guard]) -> list[Guard]:
    """Exact guards, of which one holds wherever any of these does. Where several may, a new choice decides."""
    guards, found, taken = vm.guards, [], NEVER
    if len(necessary) < 2:
        return [ALWAYS] * len(necessary)
    later = [*itertools.accumulate(necessary[:0:-1], guards.exactly_either, initial=NEVER)][::-1]
    for guard, others in zip(necessary, later, strict=True):
        guard = guards.exactly_both(guard, guards.negation(taken))
        if guards.meet(guard, others):
            guard = guards.exactly_both(guard, guards.exactly_either(guards.negation(others), vm.maybe()))
        found.append(guard)
        taken = guards.exactly_either(taken, guard)
    return found


def only_tests(vm: Machine, guard: Guard, presence: bool = True) -> Guard:
    """What the guard says of the snapshot, and of what is in doubt."""

    def is_kept(meaning: object) -> bool:
        return isinstance(meaning, Doubt) or (isinstance(meaning, Test) and (presence or meaning.op != "present"))

    others = (number for number in bits(vm.guards.supports[guard]) if not is_kept(vm.guards.meanings[number]))
    return vm.guards.forgetting(guard, sum(1 << number for number in others))


class Conditions:
    """Those of one agent. Each variable that is no test of the snapshot is one of its choices."""

    def __init__(self, vm: Machine) -> None:
        self._vm, self._choices = vm, itertools.count(1)
        self._atoms: dict[int, Condition] = {}
        self._known: dict[Guard, Condition] = {NEVER: False, ALWAYS: True}

    def choice(self, options: int = 2) -> list[Condition]:
        number = next(self._choices)
        return [True] if options == 1 else [Pick(number, option, options) for option in range(options)]

    def _atom(self, variable: int) -> Condition:
        if variable not in self._atoms:
            meaning = self._vm.guards.meanings[variable]
            atom = meaning if isinstance(meaning, Test | Doubt) else self.choice()[1]
            # A skim serves only to show a race, and no witness rests on a doubt.
            self._atoms[variable] = not (self._vm.is_skimming and isinstance(atom, Doubt)) and atom
        return self._atoms[variable]

    def of_each(self, grouped: Sequence[tuple[Hashable, Guard]]) -> list[Condition]:
        """Guards of one group that exclude each other still do, even if they are too large to keep."""
        guards, found = self._vm.guards, list[Condition]()
        large = [place for place, (_, guard) in enumerate(grouped) if guards.size(guard) > _LARGEST]
        for place, (group, guard) in enumerate(grouped):
            earlier = range(place) if place in large else [other for other in large if other < place]
            rivals = (n for n in earlier if grouped[n][0] == group and not guards.meet(guard, grouped[n][1]))
            found.append(c.all_of([self.of(guard), *(c.negation(found[n]) for n in rivals)]))
        return found

    def of(self, guard: Guard) -> Condition:
        """A guard that is too large becomes a free choice, which allows more but never less."""
        guards = self._vm.guards
        if guard in self._known:
            return self._known[guard]
        variable, low, high = guards.nodes[guard]
        if guards.size(guard) > _LARGEST:
            condition = c.all_of([self.choice()[1], self.of(guards.bounded(only_tests(self._vm, guard)))])
        else:
            atom, no, yes = self._atom(variable), self.of(low), self.of(high)
            if ALWAYS in (low, high):
                condition = c.any_of([atom, no] if high == ALWAYS else [c.negation(atom), yes])
            else:
                condition = c.any_of([c.all_of([atom, yes]), c.all_of([c.negation(atom), no])])
        self._known[guard] = condition
        return condition
