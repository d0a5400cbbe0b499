"""The states of the control that runs can reach if every test may come out either way."""

import itertools
from collections.abc import Hashable, Mapping

from lockstep_smt.smt import terms as t
from lockstep_smt.smt.solver import Solver
from lockstep_smt.smt.terms import Term
from lockstep_smt.superstep.encode.pairs import Item, Pairs
from lockstep_smt.superstep.encode.system import System
from lockstep_smt.superstep.encode.transition import State, Transition

LIMIT = 5_000_000
Control = frozenset[Hashable]


def any_state(pairs: Pairs, system: System) -> State:
    """A state in which each item that a step can hold may or may not be held."""
    items = dict.fromkeys(Item("run", item.agent) if item.kind == "fired" else item for item in pairs.items)
    held = [item for item in items if pairs.held_together(item, item)]
    return system.anywhere(held, [i.agent for i in held if i.kind == "sent" and i.agent in set(pairs.beside(i.agent))])


def parts_of(state: State) -> dict[Hashable, Term]:
    further = ((slot, term) for slot, term in state.tasks.items() if slot[1] > 1)
    return dict([*state.items().items(), *further])


def is_control(parts: Mapping[Hashable, Term], held: Control) -> Term:
    return t.boolean(held <= parts.keys()) & t.all_of(term if key in held else ~term for key, term in parts.items())


def reachable(step: Transition, start: State, most: int) -> list[Control] | None:
    """`step` is taken from any state. None if there are more than `most`. Raises Undecided."""
    states: list[Control] = []
    solver, now, then = Solver(LIMIT), parts_of(step.state), parts_of(step.next)

    def collect(parts: Mapping[Hashable, Term], given: Term) -> None:
        while len(states) <= most and solver.check([given]):
            states.append(frozenset(itertools.compress(parts, solver.values(list(parts.values())))))
            solver.add([~is_control(then, states[-1])] if parts is then else [])
            given &= t.TRUE if parts is then else ~is_control(parts, states[-1])

    collect(parts_of(start), t.TRUE)
    solver.add([~is_control(then, held) for held in states])
    for held in states:
        collect(then, is_control(now, held))
    return states if len(states) <= most else None
