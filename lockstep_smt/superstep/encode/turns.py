"""What one turn of a thread can leave for the next."""

import contextlib

from lockstep_smt.flow.triggers import Triggers
from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import logged, rely_on, solve
from lockstep_smt.superstep.encode.control_states import LIMIT, any_state, reachable
from lockstep_smt.superstep.encode.pairs import Item, Pairs
from lockstep_smt.superstep.encode.system import System
from lockstep_smt.superstep.encode.transition import Transition
from lockstep_smt.support.errors import Undecided

_MOST_CONTROL_STATES = 400


def pairs_of(triggers: Triggers) -> Pairs:
    """The pair invariant of every turn."""
    pairs = Pairs(triggers)
    while triggers.graph.turns and (more := _further_arrivals(pairs)):
        pairs = Pairs(triggers, [*pairs.left, *more])
    return pairs


def _further_arrivals(pairs: Pairs) -> list[Item]:
    """Arrivals at barriers, besides those that are `left` already, with which a turn may end."""
    held = [i for i in pairs.items if i.kind == "arrived" and i not in pairs.left and pairs.held_together(i, i)]
    if not held:
        return []
    system = System(pairs.triggers)
    state = system.any_turn(pairs.left)
    with contextlib.suppress(Undecided):
        if pairs.triggers.looping:
            step = Transition(system, any_state(pairs, system))
            if (states := reachable(step, state, _MOST_CONTROL_STATES)) is None:
                return held
            ends = [each for each in states if all(isinstance(i, Item) and i.kind == "arrived" for i in each)]
            return [item for item in held if any(item in end for end in ends)]
        while state.tasks:
            state = Transition(system, state).next
        arrivals = [state.items().get(item, t.FALSE) for item in held]
        with logged() as queries:
            solver = solve("Can a turn end with a further arrival at a barrier?", [t.any_of(arrivals)], LIMIT)
        rely_on(queries if solver is None else ())
        return [item for item, term in zip(held, arrivals, strict=True) if solver and solver.value(term)]
    return held
